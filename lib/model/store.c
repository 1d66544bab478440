/* Reading and replacing model files, safely beside other processes. */
#include "model/store.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static hd_sheet_state read_open_file(hd_sheet *sheet, int file)
{
    struct stat about;
    if (fstat(file, &about) != 0)
        return HD_SHEET_UNREADABLE;
    if (!S_ISREG(about.st_mode) || about.st_size > HD_STORE_BYTES)
        return HD_SHEET_DAMAGED;
    sheet->text = malloc((size_t)about.st_size + 1);
    if (!sheet->text) {
        errno = ENOMEM;
        return HD_SHEET_UNREADABLE;
    }
    ssize_t length = read(file, sheet->text, (size_t)about.st_size);
    if (length < 0)
        return HD_SHEET_UNREADABLE;
    sheet->text[length] = 0;
    return hd_sheet_parse(sheet, (size_t)length);
}

hd_sheet_state hd_sheet_read(hd_sheet *sheet, const char *path)
{
    *sheet = (hd_sheet){0};
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return errno == ENOENT || errno == ENOTDIR ? HD_SHEET_ABSENT : HD_SHEET_UNREADABLE;
    hd_sheet_state state = read_open_file(sheet, file);
    int cause = errno;
    close(file);
    errno = cause;
    return state;
}

void hd_sheet_free(hd_sheet *sheet)
{
    free(sheet->text);
    free(sheet->timings);
}

const char *hd_sheet_problem(hd_sheet_state state)
{
    if (state == HD_SHEET_DAMAGED)
        return "it is damaged or cut short";
    return state == HD_SHEET_FOREIGN ? "another version of Heddle wrote it" : strerror(errno);
}

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

int hd_timing_compare(const void *a, const void *b)
{
    const heddle_timing *x = a, *y = b;
    int order = x->kind != y->kind ? x->kind - y->kind : strcmp(x->codelet, y->codelet);
    if (!order)
        order = ORDER(x->bytes, y->bytes);
    if (!order)
        order = ORDER(ceil(x->flops), ceil(y->flops));
    return order ? order : ORDER(x->shape, y->shape);
}

bool hd_sheet_write(const char *path, const char *identity, heddle_timing *timings, size_t count)
{
    if (count == 0)
        return unlink(path) == 0 || errno == ENOENT;
    char draft[PATH_MAX + 8];
    snprintf(draft, sizeof draft, "%s.XXXXXX", path);
    int descriptor = mkostemp(draft, O_CLOEXEC);
    if (descriptor < 0)
        return false;
    FILE *file = fdopen(descriptor, "w");
    bool written = false;
    if (file) {
        qsort(timings, count, sizeof *timings, hd_timing_compare);
        hd_sheet_print(file, identity, timings, count);
        written = !ferror(file);
        written = fclose(file) == 0 && written && rename(draft, path) == 0;
    }
    int cause = errno;
    if (!file)
        close(descriptor);
    if (!written)
        unlink(draft);
    errno = cause;
    return written;
}

bool hd_store_path(char *path, const char *folder, const char *identity)
{
    char readable[41] = "";
    for (size_t i = 0; identity[i] && i < sizeof readable - 1; i++) {
        char c = identity[i];
        readable[i] = '_';
        if ((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9'))
            readable[i] = c;
    }
    return snprintf(path, PATH_MAX, "%s/%s-%016" PRIx64 HD_STORE_SUFFIX, folder, readable,
                    hd_text_hash(identity)) < PATH_MAX;
}

int hd_store_lock(const char *folder)
{
    int lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (int tries = 0; lock >= 0 && tries < 500; tries++) {
        if (flock(lock, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
            break;
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    }
    return lock;
}

void hd_store_unlock(int lock)
{
    if (lock < 0)
        return;
    flock(lock, LOCK_UN); /* a child forked meanwhile would keep it past the close */
    close(lock);
}
