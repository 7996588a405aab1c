/* A job_submit plugin that times two others inside slurmctld, on copies of each real descriptor.
 * It appends "PLUGIN ROUND NANOSECONDS MIN_NODES" lines to DIR/times. */
#include <dlfcn.h>
#include <slurm/slurm.h>
#include <stdio.h>
#include <time.h>

#define ROUNDS 50

const char plugin_name[] = "stopwatch";
const char plugin_type[] = "job_submit/stopwatch";
const uint32_t plugin_version = SLURM_VERSION_NUMBER;

char *slurm_xstrdup(const char *);
void slurm_xfree(void *);
void *slurm_xcalloc(size_t, size_t, bool, bool, const char *, int, const char *);

static const char *const names[2] = {"dagfit", "lua"};
static const char *const paths[2] = {DIR "/plugins/job_submit_dagfit.so", LUA_PLUGIN};
static int (*submit[2])(job_desc_msg_t *, uint32_t, char **);

int init(void) {
    for (int i = 0; i < 2; i++) {
        void *plugin = dlopen(paths[i], RTLD_LAZY);
        if (!plugin || ((int (*)(void))dlsym(plugin, "init"))() != 0) return SLURM_ERROR;
        submit[i] = dlsym(plugin, "job_submit");
    }
    return SLURM_SUCCESS;
}

static char **copy_list(char **list, uint32_t count) {
    char **copy = slurm_xcalloc(count + 1, sizeof *copy, true, false, "", 0, "");
    for (uint32_t i = 0; i < count; i++) copy[i] = slurm_xstrdup(list[i]);
    return copy;
}

static void free_list(char **list, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) slurm_xfree(&list[i]);
    slurm_xfree(&list);
}

static void time_one(FILE *times, int plugin, int round, const job_desc_msg_t *original, uint32_t uid) {
    job_desc_msg_t job = *original;
    char *message = NULL;
    struct timespec start, end;
    job.environment = copy_list(job.environment, job.env_size);
    job.spank_job_env = copy_list(job.spank_job_env, job.spank_job_env_size);

    clock_gettime(CLOCK_MONOTONIC, &start);
    submit[plugin](&job, uid, &message);
    clock_gettime(CLOCK_MONOTONIC, &end);

    long nanoseconds = (end.tv_sec - start.tv_sec) * 1000000000L + end.tv_nsec - start.tv_nsec;
    fprintf(times, "%s %d %ld %u\n", names[plugin], round, nanoseconds, job.min_nodes);
    free_list(job.environment, job.env_size);
    free_list(job.spank_job_env, job.spank_job_env_size);
    slurm_xfree(&job.admin_comment);
    slurm_xfree(&message);
}

int job_submit(job_desc_msg_t *job, uint32_t uid, char **message) {
    static int first;
    FILE *times = fopen(DIR "/times", "a");
    if (!times) return SLURM_ERROR;
    first = !first;
    for (int round = 0; round < ROUNDS; round++) {
        time_one(times, first, round, job, uid);
        time_one(times, !first, round, job, uid);
    }
    return fclose(times);
}

int job_modify(void) { return SLURM_SUCCESS; }
