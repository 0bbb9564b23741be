// The picture's way from the decoder to the encoder. Each kernel has a work-item for each pixel.

__constant sampler_t NEAREST = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

int2 own_pixel(void) { return (int2)(get_global_id(0), get_global_id(1)); }

// BT.601 at full range. The sampler enlarges the chroma planes.
__kernel void to_rgb(read_only image2d_t luma, read_only image2d_t blue, read_only image2d_t red,
                     write_only image2d_t out, sampler_t smooth) {
    const int2 at = own_pixel();
    if (any(at >= get_image_dim(out))) return;
    const float2 in_chroma = (convert_float2(at) + 0.5f) / 2;
    const float y = read_imagef(luma, NEAREST, at).x;
    const float u = read_imagef(blue, smooth, in_chroma).x - 0.5f;
    const float v = read_imagef(red, smooth, in_chroma).x - 0.5f;
    write_imagef(out, at, (float4)(y + 1.402f * v, y - 0.344f * u - 0.714f * v, y + 1.772f * u, 1));
}

// A mean of the pixel and its four neighbours, in which one of another colour counts less. So edges stay.
__kernel void denoise(read_only image2d_t in, write_only image2d_t out, float edge) {
    const int2 at = own_pixel();
    if (any(at >= get_image_dim(out))) return;
    const int2 around[4] = {(int2)(-1, 0), (int2)(1, 0), (int2)(0, -1), (int2)(0, 1)};
    const float4 own = read_imagef(in, NEAREST, at);
    float4 sum = own;
    float weights = 1;
    for (int side = 0; side < 4; side++) {
        const float4 other = read_imagef(in, NEAREST, at + around[side]);
        const float weight = 1 / (1 + dot(other - own, other - own) / (edge * edge));
        sum += weight * other;
        weights += weight;
    }
    write_imagef(out, at, sum / weights);
}

// An unsharp mask. A sample at a pixel's corner is the mean of four, so two of them give a blur.
__kernel void sharpen(read_only image2d_t in, write_only image2d_t out, sampler_t smooth, float amount) {
    const int2 at = own_pixel();
    if (any(at >= get_image_dim(out))) return;
    const float2 corner = convert_float2(at);
    const float4 own = read_imagef(in, NEAREST, at);
    const float4 blurred = (read_imagef(in, smooth, corner) + read_imagef(in, smooth, corner + 1)) / 2;
    write_imagef(out, at, own + amount * (own - blurred));
}

// Looks each colour up in a cube of colours.
__kernel void grade(read_only image2d_t in, read_only image3d_t table, write_only image2d_t out, sampler_t smooth) {
    const int2 at = own_pixel();
    if (any(at >= get_image_dim(out))) return;
    const float4 in_table = read_imagef(in, NEAREST, at) * (get_image_width(table) - 1) + 0.5f;
    write_imagef(out, at, read_imagef(table, smooth, in_table));
}
