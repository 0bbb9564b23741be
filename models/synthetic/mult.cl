// c = a * b, where a is rows x depth and b is depth x columns.
//
// A work-group of WG_X x WG_Y computes one TILE x TILE square of c, and each of its work-items BLOCK_X x BLOCK_Y
// elements of that. The model's constraints make every size a multiple of the tile, so nothing checks bounds.
__kernel void mult(__global const float *a, __global const float *b, __global float *c, int depth, int columns) {
    __local float a_tile[TILE][TILE], b_tile[TILE][TILE];
    const int left = get_group_id(0) * TILE, top = get_group_id(1) * TILE;
    const int x = get_local_id(0) * BLOCK_X, y = get_local_id(1) * BLOCK_Y;
    float sum[BLOCK_Y][BLOCK_X] = {{0.0f}};

    for (int start = 0; start < depth; start += TILE) {
        for (int j = y; j < y + BLOCK_Y; j++)
            for (int i = x; i < x + BLOCK_X; i++) {
                a_tile[j][i] = a[(top + j) * depth + start + i];
                b_tile[j][i] = b[(start + j) * columns + left + i];
            }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < TILE; k++)
            for (int j = 0; j < BLOCK_Y; j++)
                for (int i = 0; i < BLOCK_X; i++) sum[j][i] += a_tile[y + j][k] * b_tile[k][x + i];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (int j = 0; j < BLOCK_Y; j++)
        for (int i = 0; i < BLOCK_X; i++) c[(top + y + j) * columns + left + x + i] = sum[j][i];
}
