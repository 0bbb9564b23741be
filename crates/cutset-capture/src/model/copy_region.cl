// Stands for a program's copy of a part of a buffer or an image, and for its use of a sub-buffer.
// Each of `from` and `to` has the first byte, the pitch of the rows and the pitch of the slices.
__kernel void copy_region(__global const uchar *source, __global uchar *target, ulong3 from, ulong3 to) {
    const size_t byte = get_global_id(0), row = get_global_id(1), slice = get_global_id(2);
    target[to.x + byte + row * to.y + slice * to.z] = source[from.x + byte + row * from.y + slice * from.z];
}
