/* A task that follows an event, a wait with a time limit, a pause, and a hook on each worker's thread. */
#include <heddle.h>
#include <stdio.h>

static _Thread_local const char *worker_name;

static int note_name(heddle_runtime *rt, int worker, void *user)
{
    (void)user;
    worker_name = heddle_worker_at(rt, worker)->name;
    return 0;
}

static int greet_cpu(heddle_call *call)
{
    printf("%s, from %s\n", (const char *)heddle_pointer_of(call, 0), worker_name);
    return 0;
}
static const heddle_codelet greet = HEDDLE_CODELET(.name = "greet", .cpu = greet_cpu);

static int follow_event(heddle_runtime *rt)
{
    static char text[16];
    heddle_task arrived;
    heddle_event(rt, &arrived);
    HEDDLE_SUBMIT(rt, &greet, heddle_pointer(text), heddle_after(arrived));
    if (heddle_wait_for(rt, 0.01) != HEDDLE_TIMED_OUT)
        return heddle_fail(HEDDLE_FAILED, "the task did not wait for its event");
    snprintf(text, sizeof text, "hello");
    heddle_finish(rt, arrived, 0); /* any thread may signal it */
    return heddle_wait(rt);
}

static int submit_paused(heddle_runtime *rt)
{
    static char text[] = "goodbye";
    heddle_pause(rt);
    HEDDLE_SUBMIT(rt, &greet, heddle_pointer(text));
    heddle_resume(rt);
    return heddle_wait(rt);
}

int main(void)
{
    heddle_runtime *rt;
    const heddle_setup setup = HEDDLE_SETUP(.worker_start = note_name);
    if (heddle_start_with(&rt, &setup) || follow_event(rt) || submit_paused(rt) || heddle_stop(rt)) {
        fprintf(stderr, "%s\n", heddle_error());
        return 1;
    }
    return 0;
}
