/* Right-hand sides and their solutions. */
#include "sides.h"
#include "host.h"

#include <errno.h>
#include <float.h>
#include <libgen.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int spread(app_run *run, const sparse_matrix *file)
{
    enum { COPIES = 3 }; /* the sides, their solutions, and a solver's workspace */
    if (file->order != run->size)
        return heddle_fail(
            HEDDLE_BAD_ARGUMENT,
            "%s, line %zu: the right-hand side is %zu by %zu, but it needs a row for each of the "
            "%zu unknowns",
            run->rhs_file, file->size_line, file->order, file->cols, run->size);
    size_t count = file->order * file->cols;
    if (count > app_free_memory() / COPIES / sizeof(double) || !(run->rhs = calloc(count, sizeof(double))) ||
        !(run->solution = calloc(count, sizeof(double))))
        return heddle_fail(HEDDLE_NO_MEMORY,
                           "%s, line %zu: %zu right-hand sides of %zu rows are too large for memory",
                           run->rhs_file, file->size_line, file->cols, file->order);
    run->sides = file->cols;
    for (size_t i = 0; i < file->count; i++)
        run->rhs[file->entries[i].row * run->sides + file->entries[i].col] = file->entries[i].value;
    run->rhs_repeated_line = file->repeated_line;
    return 0;
}

int app_read_rhs(app_run *run)
{
    sparse_matrix file = {0};
    int status = app_read_matrix(run->rhs_file, MATRIX_RECTANGULAR, &file);
    if (!status)
        status = spread(run, &file);
    sparse_matrix_free(&file);
    return status;
}

static int cannot_write(const char *path, int error)
{
    return heddle_fail(HEDDLE_IO_ERROR, "cannot write %s: %s", path, strerror(error));
}

int app_may_write(const char *path)
{
    struct stat file;
    if (stat(path, &file) == 0 && S_ISDIR(file.st_mode))
        return cannot_write(path, EISDIR);
    if (access(path, W_OK) == 0)
        return 0;
    if (errno != ENOENT || !*path || path[strlen(path) - 1] == '/')
        return cannot_write(path, errno);
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", path);
    return access(dirname(folder), W_OK | X_OK) == 0 ? 0 : cannot_write(path, errno);
}

int app_write_solution(const app_run *run, const char *path)
{
    FILE *file = fopen(path, "w");
    if (!file)
        return cannot_write(path, errno);
    fprintf(file, "%%%%MatrixMarket matrix array real general\n%zu %zu\n", run->size, run->sides);
    for (size_t j = 0; j < run->sides; j++)
        for (size_t i = 0; i < run->size; i++)
            fprintf(file, "%.*g\n", DBL_DECIMAL_DIG, run->solution[i * run->sides + j]);
    bool failed = ferror(file);
    return fclose(file) || failed ? cannot_write(path, errno) : 0;
}

double app_backward_error(const app_run *run, size_t side, double largest_residual, double matrix_norm)
{
    double norm = 0;
    for (size_t i = 0; i < run->size; i++)
        norm = app_larger(norm, fabs(run->solution[i * run->sides + side]));
    if (!isfinite(norm) || !isfinite(matrix_norm))
        return NAN;
    return largest_residual == 0 ? 0 : largest_residual / matrix_norm / norm;
}
