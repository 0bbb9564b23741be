// Register-blocked SGEMM: c = a' * b, with a as k x m, b as k x n and c as m x n, all in rows.
//
// A work-group of WG_N x WG_M computes TILE_M x TILE_N of c. Each work-item keeps REG_M x REG_N of it in registers,
// as vectors of VECTOR floats along n. Slices of TILE_K rows of a and of b pass through local memory if STAGE_A and
// STAGE_B say so. UNROLL steps of k are written out at a time.

#define TILE_M (WG_M * REG_M)
#define TILE_N (WG_N * REG_N)
#define VECTORS (REG_N / VECTOR)

#if VECTOR == 1
typedef float floats;
#elif VECTOR == 2
typedef float2 floats;
#elif VECTOR == 4
typedef float4 floats;
#else
typedef float8 floats;
#endif

__kernel __attribute__((reqd_work_group_size(WG_N, WG_M, 1)))
void gemm(int m, int n, int k, __global const float *restrict a, __global const floats *restrict b,
          __global floats *restrict c) {
    const int x = get_local_id(0), y = get_local_id(1), row_length = n / VECTOR;
    const int top = get_group_id(1) * TILE_M, left = get_group_id(0) * (TILE_N / VECTOR);
#if STAGE_A
    __local float a_slice[TILE_K * TILE_M];
#endif
#if STAGE_B
    __local floats b_slice[TILE_K * TILE_N / VECTOR];
#endif

    floats sum[REG_M][VECTORS];
#pragma unroll
    for (int i = 0; i < REG_M; i++)
#pragma unroll
        for (int j = 0; j < VECTORS; j++) sum[i][j] = (floats)(0.0f);

    for (int start = 0; start < k; start += TILE_K) {
#if STAGE_A
        for (int at = y * WG_N + x; at < TILE_K * TILE_M; at += WG_M * WG_N)
            a_slice[at] = a[(start + at / TILE_M) * m + top + at % TILE_M];
#endif
#if STAGE_B
        for (int at = y * WG_N + x; at < TILE_K * TILE_N / VECTOR; at += WG_M * WG_N)
            b_slice[at] = b[(start + at / (TILE_N / VECTOR)) * row_length + left + at % (TILE_N / VECTOR)];
#endif
#if STAGE_A || STAGE_B
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
#pragma unroll 1
        for (int first = 0; first < TILE_K; first += UNROLL) {
#pragma unroll
            for (int step = 0; step < UNROLL; step++) {
                const int depth = first + step;
                floats from_b[VECTORS];
#pragma unroll
                for (int j = 0; j < VECTORS; j++)
#if STAGE_B
                    from_b[j] = b_slice[depth * (TILE_N / VECTOR) + j * WG_N + x];
#else
                    from_b[j] = b[(start + depth) * row_length + left + j * WG_N + x];
#endif
#pragma unroll
                for (int i = 0; i < REG_M; i++) {
#if STAGE_A
                    const float from_a = a_slice[depth * TILE_M + y * REG_M + i];
#else
                    const float from_a = a[(start + depth) * m + top + y * REG_M + i];
#endif
#pragma unroll
                    for (int j = 0; j < VECTORS; j++) sum[i][j] += from_a * from_b[j];
                }
            }
        }
#if STAGE_A || STAGE_B
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
    }

#pragma unroll
    for (int i = 0; i < REG_M; i++)
#pragma unroll
        for (int j = 0; j < VECTORS; j++) c[(top + y * REG_M + i) * row_length + left + j * WG_N + x] = sum[i][j];
}
