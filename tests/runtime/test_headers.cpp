// The public headers as C++17.
#include <heddle.h>
#include <heddle/cuda.h>
#include <heddle/opencl.h>
#include <heddle/policy.h>

#include <cstdlib>

int main()
{
    heddle_codelet add = HEDDLE_INIT(heddle_codelet, );
    add.name = "add";
    add.cpu = [](heddle_call *call) {
        *static_cast<int64_t *>(heddle_view_of(call, 0).ptr) += heddle_int_of(call, 1);
        return 0;
    };
    heddle_runtime *rt;
    if (heddle_start(&rt, "cpus=1 cuda=0 opencl=0 models=off"))
        return EXIT_FAILURE;
    int64_t value = 40;
    HEDDLE_SUBMIT(rt, &add, heddle_update(heddle_vector(rt, &value, 1, sizeof value)), heddle_int(2));
    return heddle_stop(rt) == 0 && value == 42 ? EXIT_SUCCESS : EXIT_FAILURE;
}
