/* Writes a column of results for each number. `ALL` makes one text serve both precisions. */

#define ALL(type)                                                                                       \
    type a = z[get_global_id(1)];                                                                       \
    __global type *out = results + results_ld * get_global_id(1);                                       \
    out[0] = complex_add(a, w);                                                                         \
    out[1] = complex_sub(a, w);                                                                         \
    out[2] = complex_mul(a, w);                                                                         \
    out[3] = complex_div(w, a);                                                                         \
    out[4] = complex_scale(a, 0.5f);                                                                    \
    out[5] = complex_conj(a);                                                                           \
    out[6] = COMPLEX(type, complex_abs(a), 0);                                                          \
    out[7] = COMPLEX(type, complex_arg(a), complex_norm(w));                                            \
    out[8] = complex_exp(complex_mul(COMPLEX(type, 0, 1), complex_scale(a, 1 / (1 + complex_abs(a))))); \
    out[9] = complex_log(a);                                                                            \
    out[10] = complex_sqrt(a)

typedef complex_double wide;

__kernel void in_floats(__global complex_float *results, long results_ld, __global const complex_float *z,
                        complex_float w)
{
    ALL(complex_float);
}

__kernel void in_doubles(__global wide *results, long results_ld, __global const wide *z, wide w)
{
    ALL(wide);
}
