/* Calls the library wrongly in every way that it promises to survive. argv[1] is a valid workflow. */
#undef NDEBUG
#include <assert.h>
#include <dagfit.h>
#include <string.h>

int main(int argc, char **argv)
{
    assert(argc == 2);
    dagfit_policy *policy = NULL;
    dagfit_decision *decision = NULL;
    dagfit_error *error = NULL;

    assert(dagfit_policy_open(NULL, NULL, NULL) == DAGFIT_BAD_ARGUMENT);
    assert(dagfit_policy_open("/nonexistent/\xff", &policy, &error) == DAGFIT_BAD_INPUT);
    assert(policy == NULL && dagfit_error_line(error) == 0);
    assert(strstr(dagfit_error_message(error), "/nonexistent/") != NULL);
    dagfit_error_free(error);

    assert(dagfit_policy_open(NULL, &policy, NULL) == DAGFIT_OK);
    assert(dagfit_plan(NULL, argv[1], 0, &decision, NULL) == DAGFIT_BAD_ARGUMENT);
    assert(dagfit_plan(policy, NULL, 0, &decision, NULL) == DAGFIT_BAD_ARGUMENT);
    assert(dagfit_plan(policy, argv[1], 2, &decision, NULL) == DAGFIT_BAD_ARGUMENT);
    assert(dagfit_plan(policy, "/dev/zero", 0, &decision, NULL) == DAGFIT_BAD_INPUT);
    assert(decision == NULL);

    assert(dagfit_decision_action(NULL) == DAGFIT_LEAVE && dagfit_decision_slots(NULL) == 0);
    assert(dagfit_decision_predicted_seconds(NULL) == -1 && dagfit_decision_json(NULL) == NULL);
    assert(dagfit_error_message(NULL) == NULL && strlen(dagfit_version()) >= 5);
    dagfit_decision_free(NULL);

    assert(dagfit_plan(policy, argv[1], DAGFIT_PLAN_IDEAL, &decision, NULL) == DAGFIT_OK);
    dagfit_policy_free(policy);
    assert(dagfit_decision_predicted_seconds(decision) <= 1.02 * dagfit_decision_baseline_seconds(decision));
    assert(strstr(dagfit_decision_json(decision), "\"runtime_source\":\"hints\"") != NULL);
    dagfit_decision_free(decision);
    return 0;
}
