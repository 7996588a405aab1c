/* dagfit: predicts how many machines a workflow should ask for. Apache-2.0.
 * Generated from src/ffi by `make header`; edit that, not this. */

#ifndef DAGFIT_H
#define DAGFIT_H

#include <stdint.h>

/**
 * A flag of `dagfit_plan`: unlimited identical hosts, any order, and no delays.
 */
#define DAGFIT_PLAN_IDEAL 1

/**
 * How a call ended. The numbers never change; later releases may add more.
 */
typedef enum dagfit_result {
  DAGFIT_OK = 0,
  /**
   * A required pointer was NULL, or a flag is not known.
   */
  DAGFIT_BAD_ARGUMENT = 1,
  /**
   * A file is missing or not valid.
   */
  DAGFIT_BAD_INPUT = 2,
  /**
   * A bug in dagfit. The handles stay usable.
   */
  DAGFIT_INTERNAL_ERROR = 3,
} dagfit_result;

/**
 * What enforce mode does with a request.
 */
typedef enum dagfit_action {
  DAGFIT_LEAVE = 0,
  DAGFIT_REWRITE = 1,
} dagfit_action;

/**
 * What a workflow should ask for, and why.
 */
typedef struct dagfit_decision dagfit_decision;

/**
 * Why a call failed.
 */
typedef struct dagfit_error dagfit_error;

/**
 * An admin's policy. Several threads may plan with one at the same time.
 */
typedef struct dagfit_policy dagfit_policy;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/**
 * The library's version, such as "0.1.0". The string is never freed.
 */
const char *dagfit_version(void);

/**
 * Plans the workflow file or batch script at `path`, in this process and with its rights.
 * `flags` is 0 or `DAGFIT_PLAN_IDEAL`. A decision to leave the request is a success.
 *
 * On success `*out` is to be freed with `dagfit_decision_free`. On failure `*error`, unless
 * `error` is NULL, is to be freed with `dagfit_error_free`.
 *
 * # Safety
 * `path` is NULL or a C string. `out` and `error` are each NULL or valid for a write.
 */
enum dagfit_result dagfit_plan(const struct dagfit_policy *policy,
                               const char *path,
                               uint32_t flags,
                               struct dagfit_decision **out,
                               struct dagfit_error **error);

/**
 * What enforce mode does. NULL gives `DAGFIT_LEAVE`.
 */
enum dagfit_action dagfit_decision_action(const struct dagfit_decision *decision);

/**
 * The recommended count, also when leaving. 0 if the tasks cannot be counted.
 */
uint32_t dagfit_decision_slots(const struct dagfit_decision *decision);

/**
 * The count that the user would get without dagfit. 0 if it is not known.
 */
uint32_t dagfit_decision_baseline_slots(const struct dagfit_decision *decision);

/**
 * The expected time with the recommended count. -1 if the runtimes are not known.
 */
double dagfit_decision_predicted_seconds(const struct dagfit_decision *decision);

/**
 * The expected time without dagfit. -1 if the runtimes are not known.
 */
double dagfit_decision_baseline_seconds(const struct dagfit_decision *decision);

/**
 * A sentence for a person, in UTF-8. The string lives as long as `decision`. NULL gives NULL.
 */
const char *dagfit_decision_reason(const struct dagfit_decision *decision);

/**
 * The whole decision, with the keys of `dagfit plan --json`. The string lives as long as
 * `decision`. NULL gives NULL.
 */
const char *dagfit_decision_json(const struct dagfit_decision *decision);

/**
 * Frees a decision and its strings.
 *
 * # Safety
 * `decision` is NULL, or a decision that has not been freed.
 */
void dagfit_decision_free(struct dagfit_decision *decision);

/**
 * "FILE:LINE: CAUSE". The string lives as long as `error`. NULL gives NULL.
 */
const char *dagfit_error_message(const struct dagfit_error *error);

/**
 * The line at fault, counted from 1, or 0 if there is none.
 */
uint32_t dagfit_error_line(const struct dagfit_error *error);

/**
 * Frees an error.
 *
 * # Safety
 * `error` is NULL, or an error that has not been freed.
 */
void dagfit_error_free(struct dagfit_error *error);

/**
 * Reads the policy file at `path`. A NULL path gives every key its default.
 *
 * On success `*out` is to be freed with `dagfit_policy_free`. On failure `*error`, unless `error`
 * is NULL, is to be freed with `dagfit_error_free`.
 *
 * # Safety
 * `path` is NULL or a C string. `out` and `error` are each NULL or valid for a write.
 */
enum dagfit_result dagfit_policy_open(const char *path,
                                      struct dagfit_policy **out,
                                      struct dagfit_error **error);

/**
 * Frees a policy. Decisions made under it stay valid.
 *
 * # Safety
 * `policy` is NULL, or a policy that has not been freed and that no thread is using.
 */
void dagfit_policy_free(struct dagfit_policy *policy);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* DAGFIT_H */
