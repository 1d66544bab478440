/* What CLBlast lacks, for strips of a few columns. A matrix is a buffer, an offset and a leading dimension. */
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define A(i, j) a[offset + (i) + (ulong)(j) * ld]

/* One group factorises a block of `width` <= GROUP columns, the first of which is number `first` of its tile. */
__kernel void factorise_block(__global double *a, ulong offset, ulong ld, int width, int first,
                              __global int *status)
{
    int i = get_local_id(0);
    for (int j = 0; j < width; j++) {
        double pivot = A(j, j);
        barrier(CLK_GLOBAL_MEM_FENCE);
        if (i == j && !(pivot > 0) && *status == 0)
            *status = first + j + 1;
        if (i >= j && i < width)
            A(i, j) = i == j ? sqrt(pivot) : A(i, j) / sqrt(pivot);
        barrier(CLK_GLOBAL_MEM_FENCE);
        for (int k = j + 1; k <= i && i < width; k++)
            A(i, k) -= A(i, j) * A(k, j);
        barrier(CLK_GLOBAL_MEM_FENCE);
    }
}

/* Each item solves A x = b for one vector b in place: a column if `unit` is set, and otherwise a row. */
__kernel void substitute(__global const double *a, ulong offset, ulong ld, __global double *b, ulong b_offset,
                         ulong b_ld, int width, int vectors, int unit)
{
    size_t vector = get_global_id(0);
    if (vector >= (size_t)vectors)
        return;
    __global double *x = b + b_offset + vector * (unit ? b_ld : 1);
    ulong step = unit ? 1 : b_ld;
    for (int j = 0; j < width; j++) {
        double sum = x[j * step];
        for (int k = 0; k < j; k++)
            sum -= A(j, k) * x[k * step];
        x[j * step] = unit ? sum : sum / A(j, j);
    }
}

/* One group factorises columns [first, end) of a panel, and exchanges rows across all of the panel. */
__kernel void factorise_strip(__global double *a, ulong offset, ulong ld, int rows, int cols, int first, int end,
                              __global int *pivots, ulong pivots_offset, __global int *status)
{
    __local int candidates[GROUP];
    __local double magnitudes[GROUP];
    int me = get_local_id(0);
    for (int j = first; j < end; j++) {
        int best = j;
        double largest = 0;
        for (int i = j + me; i < rows; i += GROUP)
            if (fabs(A(i, j)) > largest) {
                largest = fabs(A(i, j));
                best = i;
            }
        candidates[me] = best;
        magnitudes[me] = largest;
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        for (int other = 0; other < GROUP; other++)
            if (magnitudes[other] > largest || (magnitudes[other] == largest && candidates[other] < best)) {
                largest = magnitudes[other];
                best = candidates[other];
            }
        if (me == 0) {
            pivots[pivots_offset + j] = best + 1;
            if (largest == 0 && *status == 0)
                *status = j + 1;
        }
        for (int k = me; k < cols; k += GROUP) {
            double kept = A(j, k);
            A(j, k) = A(best, k);
            A(best, k) = kept;
        }
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        for (int i = j + 1 + me; i < rows && largest > 0; i += GROUP) {
            double multiplier = A(i, j) /= A(j, j);
            for (int k = j + 1; k < end; k++)
                A(i, k) -= multiplier * A(j, k);
        }
        barrier(CLK_GLOBAL_MEM_FENCE);
    }
}
