/* Forward FFTs of length 1024 in place, one for each column and each group of 256 items: five Stockham passes
 * of radix 4. An item holds four points, and the group trades them through local memory between passes. */

enum { FFT_LENGTH = 1024, FFT_ITEMS = FFT_LENGTH / 4 };

static float2 times(float2 a, float2 b)
{
    return VECTOR(float2, ELEMENT(a, 0) * ELEMENT(b, 0) - ELEMENT(a, 1) * ELEMENT(b, 1),
                  ELEMENT(a, 0) * ELEMENT(b, 1) + ELEMENT(a, 1) * ELEMENT(b, 0));
}

static void butterfly(float2 *v)
{
    float2 a = v[0] + v[2], b = v[0] - v[2], c = v[1] + v[3], d = v[1] - v[3];
    float2 turned = VECTOR(float2, ELEMENT(d, 1), -ELEMENT(d, 0));
    v[0] = a + c;
    v[1] = b + turned;
    v[2] = a - c;
    v[3] = b - turned;
}

/* Permutes each run of 16 points, so that neighbouring items use different banks in every pass. */
static uint spread(uint place)
{
    return place ^ (place >> 4 & 3) * 5;
}

/* Joins transforms of length `span` in fours. */
static void pass(float2 *v, uint item, uint span, __local float2 *points, __global const float2 *roots)
{
    uint before = span / 4, first = item / before * span + item % before;
    uint turn = item % span * (FFT_ITEMS / span);
    float2 root = roots[turn], square = times(root, root);
    for (uint r = 0; r < 4; r++)
        points[spread(first + r * before)] = v[r];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint r = 0; r < 4; r++)
        v[r] = points[spread(item) + r * FFT_ITEMS];
    v[1] = times(v[1], root);
    v[2] = times(v[2], square);
    v[3] = times(v[3], times(square, root));
    butterfly(v);
}

/* roots[k] is exp(-2 pi i k / 1024). Passes alternate between two buffers, so each needs one barrier. */
__kernel void fft(__global float2 *signals, long signals_ld, __global const float2 *roots)
{
    __local float2 even[FFT_LENGTH], odd[FFT_LENGTH];
    uint item = (uint)get_local_id(0);
    __global float2 *own = signals + get_group_id(0) * signals_ld + item;
    float2 v[4];
    for (size_t r = 0; r < 4; r++)
        v[r] = own[r * FFT_ITEMS];
    butterfly(v);
    pass(v, item, 4, even, roots);
    pass(v, item, 16, odd, roots);
    pass(v, item, 64, even, roots);
    pass(v, item, 256, odd, roots);
    for (size_t r = 0; r < 4; r++)
        own[r * FFT_ITEMS] = v[r];
}
