/* Two bodies with one effect. Heddle times both, and then runs the faster. */
#include <heddle.h>
#include <stdio.h>

enum { N = 512, BLOCK = 16 };

static void transpose_by(heddle_call *call, size_t block)
{
    heddle_view from = heddle_view_of(call, 0), to = heddle_view_of(call, 1);
    for (size_t first = 0; first < from.rows; first += block)
        for (size_t j = 0; j < from.cols; j++)
            for (size_t i = first; i < first + block && i < from.rows; i++)
                ((double *)to.ptr)[j + i * to.ld] = ((double *)from.ptr)[i + j * from.ld];
}

static int transpose_plain(heddle_call *call)
{
    transpose_by(call, heddle_view_of(call, 0).rows);
    return 0;
}

static int transpose_blocked(heddle_call *call)
{
    transpose_by(call, BLOCK);
    return 0;
}

static const heddle_codelet blocked = HEDDLE_CODELET(.name = "transpose/blocked", .cpu = transpose_blocked);
static const heddle_codelet transpose =
    HEDDLE_CODELET(.name = "transpose", .cpu = transpose_plain, .alternative = &blocked);

int main(void)
{
    static double as[N][N], bs[N][N];
    as[1][2] = 7;
    heddle_runtime *rt;
    if (heddle_start(&rt, NULL) == 0) {
        heddle_data a = heddle_matrix(rt, as, N, N, 0, sizeof **as);
        heddle_data b = heddle_matrix(rt, bs, N, N, 0, sizeof **bs);
        for (int i = 0; i < 20; i++)
            HEDDLE_SUBMIT(rt, &transpose, heddle_read(a), heddle_write(b));
        if (heddle_stop(rt) == 0)
            return bs[2][1] != 7 || bs[1][2] != 0;
    }
    fprintf(stderr, "%s\n", heddle_error());
    return 1;
}
