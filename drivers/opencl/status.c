/* Status words: a buffer of one int each, which is copied to the host after the body's work. */
#include "device.h"

#include <stdlib.h>

#include "base/error.h"

enum { WORDS_PER_PAGE = 256 };

typedef struct hd_opencl_status {
    struct hd_opencl_status *next_spare;
    cl_mem buffer; /* NULL, or holds 0 while the word is spare */
    int *fetched;  /* pinned, so that the copy does not block */
} hd_opencl_status;

typedef struct hd_opencl_status_page {
    struct hd_opencl_status_page *next;
    void *memory, *token;
    hd_opencl_status words[WORDS_PER_PAGE];
} hd_opencl_status_page;

static void make_spare(hd_opencl_device *device, hd_opencl_status *word)
{
    word->next_spare = device->spare_status;
    device->spare_status = word;
}

static int add_page(hd_opencl_device *device)
{
    hd_opencl_status_page *page = calloc(1, sizeof *page);
    if (!page)
        return hd_no_memory();
    int status =
        hd_opencl_allocate_pinned(&device->base, WORDS_PER_PAGE * sizeof(int), &page->memory, &page->token);
    if (status) {
        free(page);
        return status;
    }
    page->next = device->status_pages;
    device->status_pages = page;
    for (int i = 0; i < WORDS_PER_PAGE; i++) {
        page->words[i].fetched = (int *)page->memory + i;
        make_spare(device, &page->words[i]);
    }
    return 0;
}

cl_mem heddle_opencl_status(heddle_call *call)
{
    hd_opencl_device *device = call ? hd_opencl_device_of(call->device) : NULL;
    if (!device) {
        heddle_fail(HEDDLE_BAD_CONTEXT, "heddle_opencl_status() was called outside an OpenCL body");
        return NULL;
    }
    if (call->status)
        return ((hd_opencl_status *)call->status)->buffer;
    if (!device->spare_status && add_page(device))
        return NULL;
    hd_opencl_status *word = device->spare_status;
    if (!word->buffer) {
        cl_int zero = 0, error;
        word->buffer = hd_cl.CreateBuffer(device->context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR,
                                          sizeof zero, &zero, &error);
        if (!word->buffer) {
            hd_opencl_fail(device, error, "allocate a status word");
            return NULL;
        }
    }
    device->spare_status = word->next_spare;
    *word->fetched = -1; /* a word that never arrives is no success */
    call->status = word;
    return word->buffer;
}

int hd_opencl_fetch_status(hd_opencl_device *device, hd_opencl_lane *lane, void *status)
{
    hd_opencl_status *word = status;
    cl_int error = hd_cl.EnqueueReadBuffer(lane->queue, word->buffer, CL_FALSE, 0, sizeof(int), word->fetched,
                                           0, NULL, hd_opencl_next_command(lane));
    return error ? hd_opencl_fail_on_lane(device, error, "read a status word") : 0;
}

int hd_opencl_take_status(hd_device *device, void *status)
{
    hd_opencl_status *word = status;
    int value = *word->fetched;
    /* Failures are rare, and dropping their buffers spares every other use a command to clear it. */
    if (value) {
        hd_cl.ReleaseMemObject(word->buffer);
        word->buffer = NULL;
    }
    make_spare((hd_opencl_device *)device, word);
    return value;
}

void hd_opencl_free_status_words(hd_opencl_device *device)
{
    for (hd_opencl_status_page *page = device->status_pages, *next; page; page = next) {
        next = page->next;
        for (int i = 0; i < WORDS_PER_PAGE; i++)
            if (page->words[i].buffer)
                hd_cl.ReleaseMemObject(page->words[i].buffer);
        hd_opencl_release_pinned(&device->base, page->memory, page->token);
        free(page);
    }
}
