/* Prints what a workflow should ask for.
 *
 *     cc plan.c $(pkg-config --cflags --libs dagfit) -o plan
 *     ./plan WORKFLOW [POLICY]
 */
#include <dagfit.h>
#include <inttypes.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    if (argc < 2 || argc > 3) {
        fprintf(stderr, "usage: %s WORKFLOW [POLICY]\n", argv[0]);
        return 2;
    }

    dagfit_policy *policy = NULL;
    dagfit_decision *decision = NULL;
    dagfit_error *error = NULL;

    dagfit_result result = dagfit_policy_open(argc == 3 ? argv[2] : NULL, &policy, &error);
    if (result == DAGFIT_OK)
        result = dagfit_plan(policy, argv[1], 0, &decision, &error);

    if (result == DAGFIT_OK) {
        printf("%s: %" PRIu32 " of %" PRIu32 " slots\n%s\n",
               dagfit_decision_action(decision) == DAGFIT_REWRITE ? "rewrite" : "leave",
               dagfit_decision_slots(decision), dagfit_decision_baseline_slots(decision),
               dagfit_decision_reason(decision));
    } else {
        fprintf(stderr, "%s\n", dagfit_error_message(error));
    }

    dagfit_error_free(error);
    dagfit_decision_free(decision);
    dagfit_policy_free(policy);
    return result == DAGFIT_OK ? 0 : 1;
}
