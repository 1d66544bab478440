/* The public view of the store. */
#include "model/store.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/options.h"

typedef struct request {
    void (*visit)(const heddle_timing *timing, void *user); /* NULL to forget */
    bool (*matches)(const heddle_timing *timing, void *user);
    void *user;
} request;

static int forget_in(const request *wanted, const char *path, hd_sheet *sheet)
{
    size_t kept = 0;
    for (size_t i = 0; wanted->matches && i < sheet->count; i++)
        if (!wanted->matches(&sheet->timings[i], wanted->user))
            sheet->timings[kept++] = sheet->timings[i];
    if ((wanted->matches && kept == sheet->count) ||
        hd_sheet_write(path, sheet->identity, sheet->timings, kept))
        return 0;
    return heddle_fail(HEDDLE_IO_ERROR, "cannot change %s: %s", path, strerror(errno));
}

static int serve_file(const request *wanted, const hd_options *options, const char *path)
{
    hd_sheet sheet;
    hd_sheet_state state = hd_sheet_read(&sheet, path);
    bool forget_all = !wanted->visit && !wanted->matches;
    if (state != HD_SHEET_GOOD && state != HD_SHEET_ABSENT && !forget_all)
        hd_warn(options, "cannot use the models in %s: %s", path, hd_sheet_problem(state));
    for (size_t i = 0; wanted->visit && i < sheet.count; i++)
        wanted->visit(&sheet.timings[i], wanted->user);
    int status = wanted->visit ? 0 : forget_in(wanted, path, &sheet);
    hd_sheet_free(&sheet);
    return status;
}

/* Matches the names that hd_store_path() gives, so that forgetting spares anything else in the folder. */
static int is_model_file(const struct dirent *entry)
{
    const char *dash = strrchr(entry->d_name, '-');
    return dash && strspn(dash + 1, "0123456789abcdef") == 16 && strcmp(dash + 17, HD_STORE_SUFFIX) == 0;
}

static int serve_folder(const request *wanted, const hd_options *options, const char *folder)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_model_file, alphasort), status = 0;
    if (count < 0)
        return errno == ENOENT ? 0
                               : heddle_fail(HEDDLE_IO_ERROR, "cannot list %s: %s", folder, strerror(errno));
    int lock = wanted->visit ? -1 : hd_store_lock(folder);
    for (int i = 0; i < count; i++) {
        char path[PATH_MAX];
        if (!status && snprintf(path, sizeof path, "%s/%s", folder, entries[i]->d_name) < PATH_MAX)
            status = serve_file(wanted, options, path);
        free(entries[i]);
    }
    hd_store_unlock(lock);
    free(entries);
    return status;
}

static int serve(const request *wanted, const heddle_setup *setup)
{
    static const heddle_setup plain = HEDDLE_SETUP(.options = NULL);
    if (setup && hd_check_size(setup->size, sizeof *setup, "the set-up", "HEDDLE_SETUP"))
        return HEDDLE_BAD_ARGUMENT;
    hd_options options;
    char folder[PATH_MAX];
    int status = hd_options_parse(&options, setup ? setup : &plain);
    if (!status && hd_cache_path(&options, HD_STORE_FOLDER, false, folder, sizeof folder))
        status = serve_folder(wanted, &options, folder);
    hd_options_free(&options);
    return status;
}

int heddle_models_visit(const heddle_setup *setup, void (*visit)(const heddle_timing *timing, void *user),
                        void *user)
{
    if (!visit)
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "heddle_models_visit() needs a function to call");
    return serve(&(request){.visit = visit, .user = user}, setup);
}

int heddle_models_forget(const heddle_setup *setup, bool (*matches)(const heddle_timing *timing, void *user),
                         void *user)
{
    return serve(&(request){.matches = matches, .user = user}, setup);
}
