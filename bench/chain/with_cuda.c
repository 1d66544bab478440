/* The chain through the Driver API, whose launches are the cheapest that CUDA has. */
#include "chain.h"

#include <heddle/cuda.h>

#include "cuda/api.h"

static const char ptx[] = ".version 6.0\n.target sm_50\n.address_size 64\n"
                          ".visible .entry increment(.param .u64 counter) {\n"
                          "    .reg .u64 p; .reg .u32 v;\n"
                          "    ld.param.u64 p, [counter]; cvta.to.global.u64 p, p;\n"
                          "    ld.global.u32 v, [p]; add.u32 v, v, 1; st.global.u32 [p], v;\n"
                          "    ret;\n"
                          "}\n";

static hd_cu_module module;
static hd_cu_function kernel;
static hd_cu_stream stream;
static hd_cu_pointer counter;
static hd_cu_graph graph;
static hd_cu_graph_exec replay;

static int checked(unsigned result)
{
    if (result == 0)
        return 0;
    char cause[256];
    hd_cuda_explain(result, cause, sizeof cause);
    return heddle_fail(HEDDLE_DEVICE_FAULT, "%s", cause);
}

static int launch(hd_cu_stream on, hd_cu_pointer address)
{
    void *parameters[] = {&address};
    return checked(hd_cu.LaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, on, parameters, NULL));
}

static int launch_chain(int length)
{
    int status = 0;
    for (int i = 0; i < length && !status; i++)
        status = launch(stream, counter);
    return status;
}

static int copy_counter(hd_cu_pointer to, hd_cu_pointer from)
{
    return checked(hd_cu.MemcpyAsync(to, from, sizeof(int), stream)) ||
           checked(hd_cu.StreamSynchronize(stream));
}

static int open_cuda(heddle_runtime *rt, int worker, int length)
{
    char reason[256];
    const int zero = 0;
    if (!hd_cuda_load(reason, sizeof reason))
        return heddle_fail(HEDDLE_UNSUPPORTED, "%s", reason);
    return checked(hd_cu.CtxSetCurrent(heddle_cuda_context(rt, worker))) ||
           checked(hd_cu.ModuleLoadDataEx(&module, ptx, 0, NULL, NULL)) ||
           checked(hd_cu.ModuleGetFunction(&kernel, module, "increment")) ||
           checked(hd_cu.StreamCreateWithPriority(&stream, HD_CU_STREAM_NON_BLOCKING, 0)) ||
           checked(hd_cu.MemAlloc(&counter, sizeof zero)) || copy_counter(counter, (uintptr_t)&zero) ||
           checked(hd_cu.StreamBeginCapture(stream, HD_CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)) ||
           launch_chain(length) || checked(hd_cu.StreamEndCapture(stream, &graph)) ||
           checked(hd_cu.GraphInstantiateWithFlags(&replay, graph, 0));
}

static void close_cuda(void)
{
    hd_cu.GraphExecDestroy(replay);
    hd_cu.GraphDestroy(graph);
    hd_cu.MemFree(counter);
    hd_cu.StreamDestroy(stream);
    hd_cu.ModuleUnload(module);
    hd_cu.CtxSetCurrent(NULL);
}

static int run_bare(int length)
{
    return launch_chain(length) || checked(hd_cu.StreamSynchronize(stream));
}

static int run_graph(int length)
{
    (void)length; /* it was captured with that length */
    return checked(hd_cu.GraphLaunch(replay, stream)) || checked(hd_cu.StreamSynchronize(stream));
}

static int read_counter(int *value)
{
    return copy_counter((uintptr_t)value, counter);
}

static int increment(heddle_call *call)
{
    return launch(heddle_cuda_stream(call), (uintptr_t)heddle_view_of(call, 0).ptr);
}

const chain_api chain_on_cuda = {
    .name = "cuda",
    .bare_name = "bare stream",
    .options = "cuda=1 opencl=0",
    .open = open_cuda,
    .close = close_cuda,
    .bare = run_bare,
    .graph = run_graph,
    .read_counter = read_counter,
    .increment = HEDDLE_CODELET(.name = "increment", .cuda = increment, .flags = HEDDLE_CAPTURABLE),
};
