#include "drivers.h"

#include "devices.h"

typedef struct request {
    hd_sp_frame *frame;
    starpu_cpu_func_t function;
    void *arg;
} request;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static request *requests[STARPU_NMAXWORKERS]; /* by Heddle's worker, until a driver takes one */
static bool is_over;

/* -1 if there is none. */
static int worker_of(const struct starpu_driver *driver)
{
    if (driver->type != STARPU_OPENCL_WORKER)
        return starpu_worker_get_by_devid(driver->type, (int)driver->id.cpu_id);
    for (int device = 0; device < (int)starpu_opencl_worker_get_count(); device++) {
        cl_device_id id;
        starpu_opencl_get_device(device, &id);
        if (id == driver->id.opencl_id)
            return starpu_worker_get_by_devid(driver->type, device);
    }
    return -1;
}

void hd_sp_start_drivers(const struct starpu_conf *conf)
{
    is_over = false;
    for (unsigned i = 0; i < conf->n_not_launched_drivers && !hd_sp.simulated; i++) {
        int first = worker_of(&conf->not_launched_drivers[i]);
        for (int worker = 0; first >= 0 && worker < hd_sp.worker_count; worker++)
            if (hd_sp.workers[worker].worker == hd_sp.workers[first].worker)
                hd_sp.has_drivers = hd_sp.workers[worker].is_driven = true;
    }
}

void hd_sp_stop_drivers(void)
{
    pthread_mutex_lock(&lock);
    is_over = true;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

void starpu_drivers_request_termination(void)
{
    starpu_task_wait_for_no_ready();
    hd_sp_stop_drivers();
}

void hd_sp_call_on_driver(hd_sp_frame *frame, starpu_cpu_func_t function, void *arg)
{
    request own = {frame, function, arg}, **place = &requests[hd_sp.workers[frame->worker].worker];
    pthread_mutex_lock(&lock);
    *place = &own;
    pthread_cond_broadcast(&changed);
    while (*place ? !is_over : own.function != NULL)
        pthread_cond_wait(&changed, &lock);
    *place = NULL;
    pthread_mutex_unlock(&lock);
    if (own.function)
        function(frame->buffers, arg);
}

static void call(const request *taken)
{
    hd_sp_frame *outer = hd_sp_self.frame;
    bool is_cuda = hd_sp.workers[taken->frame->worker].kind == HEDDLE_CUDA;
    if (is_cuda)
        hd_sp_cuda_enter(taken->frame->worker);
    hd_sp_self.frame = taken->frame;
    taken->function(taken->frame->buffers, taken->arg);
    hd_sp_self.frame = outer;
    if (is_cuda)
        hd_sp_cuda_leave();
}

static int drive(const struct starpu_driver *driver, bool once)
{
    if (starpu_driver_init((struct starpu_driver *)driver))
        return -EINVAL;
    request **place = &requests[hd_sp.workers[worker_of(driver)].worker];
    pthread_mutex_lock(&lock);
    do {
        while (!once && !*place && !is_over)
            pthread_cond_wait(&changed, &lock);
        request *taken = *place;
        if (!taken)
            break;
        *place = NULL;
        pthread_mutex_unlock(&lock);
        call(taken);
        pthread_mutex_lock(&lock);
        taken->function = NULL;
        pthread_cond_broadcast(&changed);
    } while (!once);
    pthread_mutex_unlock(&lock);
    return 0;
}

int starpu_driver_init(struct starpu_driver *driver)
{
    int worker = driver ? worker_of(driver) : -1;
    return worker >= 0 && (hd_sp.workers[worker].is_driven || hd_sp.simulated) ? 0 : -EINVAL;
}

int starpu_driver_deinit(struct starpu_driver *driver) __attribute__((alias("starpu_driver_init")));

int starpu_driver_run(struct starpu_driver *driver)
{
    return drive(driver, false);
}

int starpu_driver_run_once(struct starpu_driver *driver)
{
    return drive(driver, true);
}
