// The SGEMM of gemm.cl in CUDA, with the same parameters.

#define TILE_M (WG_M * REG_M)
#define TILE_N (WG_N * REG_N)
#define VECTORS (REG_N / VECTOR)

// CUDA's own vectors have no arithmetic. The alignment lets one instruction move all the lanes.
struct alignas(4 * VECTOR) floats {
    float lane[VECTOR];
};

__global__ __launch_bounds__(WG_N * WG_M)
void gemm(int m, int n, int k, const float *__restrict__ a, const floats *__restrict__ b, floats *__restrict__ c) {
    const int x = threadIdx.x, y = threadIdx.y, row_length = n / VECTOR;
    const int top = blockIdx.y * TILE_M, left = blockIdx.x * (TILE_N / VECTOR);
#if STAGE_A
    __shared__ float a_slice[TILE_K * TILE_M];
#endif
#if STAGE_B
    __shared__ floats b_slice[TILE_K * TILE_N / VECTOR];
#endif

    floats sum[REG_M][VECTORS] = {};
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
        __syncthreads();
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
                    for (int j = 0; j < REG_N; j++)
                        sum[i][j / VECTOR].lane[j % VECTOR] += from_a * from_b[j / VECTOR].lane[j % VECTOR];
                }
            }
        }
#if STAGE_A || STAGE_B
        __syncthreads();
#endif
    }

#pragma unroll
    for (int i = 0; i < REG_M; i++)
#pragma unroll
        for (int j = 0; j < VECTORS; j++) c[(top + y * REG_M + i) * row_length + left + j * WG_N + x] = sum[i][j];
}
