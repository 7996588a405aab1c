/* Jacobi's method for a dense linear system, on however many ranks it is given.
 *
 *     jacobi SIZE ITERATIONS NODES
 *
 * NODES is a file with a line "NAME FEATURE,FEATURE" for each node of the job. If DAGFIT_MAPPING
 * is set, it says how many rows each class of node takes; otherwise all ranks take equally many.
 * A row is always summed in the same order, so the result does not depend on the division. */

#define _POSIX_C_SOURCE 200809L

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The class of a rank, and the rows that all ranks of that class share. */
struct share {
    int class, rows;
};

static _Noreturn void fail(const char *why)
{
    fprintf(stderr, "jacobi: %s\n", why);
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

static void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);
    if (!memory)
        fail("out of memory");
    return memory;
}

static int has_feature(const char *nodes_path, const char *node, const char *wanted)
{
    char name[256], features[4096];
    int found = 0;
    FILE *nodes = fopen(nodes_path, "r");
    if (!nodes)
        fail("cannot read the list of nodes");
    while (fscanf(nodes, "%255s %4095s", name, features) == 2)
        if (strcmp(name, node) == 0)
            for (char *feature = strtok(features, ","); feature; feature = strtok(NULL, ","))
                found |= strcmp(feature, wanted) == 0;
    fclose(nodes);
    return found;
}

/* Finds this rank's entry in FEATURE:NODES:ROWS,FEATURE:NODES:ROWS. */
static struct share own_share(int size, const char *nodes_path)
{
    const char *mapping = getenv("DAGFIT_MAPPING"), *node = getenv("SLURMD_NODENAME");
    if (!mapping || !node)
        return (struct share){0, size};
    char feature[256];
    int rows, length;
    for (int class = 0; sscanf(mapping, "%255[^:]:%*d:%d%n", feature, &rows, &length) == 2; class++) {
        if (strcmp(feature, "*") == 0 || has_feature(nodes_path, node, feature))
            return (struct share){class, rows};
        mapping += length + (mapping[length] == ',');
    }
    fail("this node is in no class of DAGFIT_MAPPING");
}

/* Gives each rank an equal part of its class's rows. */
static void divide(struct share own, int ranks, int size, int *counts, int *firsts)
{
    struct share *shares = allocate(ranks, sizeof *shares);
    MPI_Allgather(&own, 2, MPI_INT, shares, 2, MPI_INT, MPI_COMM_WORLD);
    int next = 0;
    for (int rank = 0; rank < ranks; rank++) {
        int peers = 0, place = 0;
        for (int other = 0; other < ranks; other++)
            if (shares[other].class == shares[rank].class) {
                peers++;
                place += other < rank;
            }
        counts[rank] = shares[rank].rows / peers + (place < shares[rank].rows % peers);
        firsts[rank] = next;
        next += counts[rank];
    }
    free(shares);
    if (next != size)
        fail("DAGFIT_MAPPING is for another size");
}

/* The matrix is diagonally dominant, so the method converges. */
static double coefficient(int row, int column, int size)
{
    return row == column ? size : 1.0 / (1 + abs(row - column) % 7);
}

static void solve(int size, int iterations, int rank, const int *counts, const int *firsts, double *x)
{
    int rows = counts[rank], first = firsts[rank];
    double *matrix = allocate((size_t)rows * size, sizeof *matrix);
    double *next = allocate(rows, sizeof *next);
    for (int row = 0; row < rows; row++)
        for (int column = 0; column < size; column++)
            matrix[(size_t)row * size + column] = coefficient(first + row, column, size);

    while (iterations-- > 0) {
        for (int row = 0; row < rows; row++) {
            const double *a = matrix + (size_t)row * size;
            double residual = first + row + 1;
            for (int column = 0; column < size; column++)
                residual -= a[column] * x[column];
            next[row] = x[first + row] + residual / a[first + row];
        }
        MPI_Allgatherv(next, rows, MPI_DOUBLE, x, counts, firsts, MPI_DOUBLE, MPI_COMM_WORLD);
    }
    free(next);
    free(matrix);
}

int main(int argc, char **argv)
{
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int size = argc == 4 ? atoi(argv[1]) : 0;
    if (size < 1)
        fail("usage: jacobi SIZE ITERATIONS NODES");

    int *counts = allocate(ranks, sizeof *counts), *firsts = allocate(ranks, sizeof *firsts);
    double *x = allocate(size, sizeof *x);
    divide(own_share(size, argv[3]), ranks, size, counts, firsts);
    solve(size, atoi(argv[2]), rank, counts, firsts, x);

    if (rank == 0) {
        double sum = 0;
        for (int row = 0; row < size; row++)
            sum += (row + 1) * x[row];
        printf("rows:");
        for (int other = 0; other < ranks; other++)
            printf(" %d", counts[other]);
        printf("\nchecksum: %.17g\n", sum);
    }
    free(x);
    free(firsts);
    free(counts);
    MPI_Finalize();
    return 0;
}
