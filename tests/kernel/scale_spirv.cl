/* The source of scale.spv:
 *
 *     clang -target spir64 -cl-std=CL1.2 -O2 -emit-llvm -c scale_spirv.cl -o scale.bc
 *     llvm-spirv --spirv-max-version=1.0 scale.bc -o scale.spv
 */
__kernel void scale(__global int *x, int by, ulong rows, ulong cols, ulong layers, ulong x_offset)
{
    if (get_global_id(0) < rows)
        x[x_offset / sizeof *x + get_global_id(0)] *= by + 1;
}
