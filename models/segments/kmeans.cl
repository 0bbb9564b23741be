// Divides a picture into regions of like colour, by k-means over each pixel's colour and place.
//
// All arithmetic is in integers, so every device takes the same number of rounds to the same result.

typedef struct {
    uchar4 colour;
    short2 place;
} Point;

typedef struct {
    Point centre;
    int members;
} Cluster;

typedef struct {
    int colour[3];
    int place[2];
    int members;
} Total;

__kernel void describe(__global const uchar4 *pixels, __global Point *points, int width) {
    const int at = get_global_id(0);
    points[at] = (Point){pixels[at], (short2)(at % width, at / width)};
}

// The first centres are pixels that are spread over the picture.
__kernel void seed(__global const Point *points, __global Cluster *clusters, int count) {
    const int own = get_global_id(0);
    clusters[own] = (Cluster){points[(long)count * (2 * own + 1) / (2 * CLUSTERS) + own * 37 % 61 - 30], 0};
}

int squared_distance(Point one, Point other) {
    const int4 colour = convert_int4(one.colour) - convert_int4(other.colour);
    const int2 place = convert_int2(one.place) - convert_int2(other.place);
    return colour.x * colour.x + colour.y * colour.y + colour.z * colour.z + place.x * place.x + place.y * place.y;
}

#define ADD(total, point, count)                     \
    do {                                             \
        atomic_add(&(total).colour[0], (point)[0]);  \
        atomic_add(&(total).colour[1], (point)[1]);  \
        atomic_add(&(total).colour[2], (point)[2]);  \
        atomic_add(&(total).place[0], (point)[3]);   \
        atomic_add(&(total).place[1], (point)[4]);   \
        atomic_add(&(total).members, count);         \
    } while (0)

// A work-item takes RUN points in a row. Neighbours mostly share a cluster, so it adds them up before any atomic.
__kernel void assign(__global const Point *points, __global const Cluster *clusters, __global uchar *labels,
                     __global Total *totals) {
    int sums[5] = {0}, count = 0, current = 0;
    for (int at = get_global_id(0) * RUN, end = at + RUN; at < end; at++) {
        const Point point = points[at];
        int nearest = 0, least = INT_MAX;
        for (int other = 0; other < CLUSTERS; other++) {
            const int away = squared_distance(point, clusters[other].centre);
            nearest = away < least ? other : nearest;
            least = min(away, least);
        }
        labels[at] = nearest;
        if (nearest != current && count > 0) {
            ADD(totals[current], sums, count);
            sums[0] = sums[1] = sums[2] = sums[3] = sums[4] = count = 0;
        }
        current = nearest;
        sums[0] += point.colour.x;
        sums[1] += point.colour.y;
        sums[2] += point.colour.z;
        sums[3] += point.place.x;
        sums[4] += point.place.y;
        count++;
    }
    ADD(totals[current], sums, count);
}

int mean(int sum, int count) { return (sum + count / 2) / count; }

// A cluster without members stays where it is.
__kernel void recentre(__global const Total *totals, __global const Cluster *before, __global Cluster *after,
                       __global int *moved) {
    const int own = get_global_id(0);
    const Total total = totals[own];
    const int members = total.members;
    Point centre = before[own].centre;
    if (members > 0) {
        for (int channel = 0; channel < 3; channel++) ((uchar *)&centre.colour)[channel] = mean(total.colour[channel], members);
        centre.place = (short2)(mean(total.place[0], members), mean(total.place[1], members));
    }
    after[own] = (Cluster){centre, members};
    if (squared_distance(centre, before[own].centre) > 0) atomic_inc(moved);
}

// Each pixel gets its region's colour, and the borders between regions are black.
__kernel void paint(__global const uchar *labels, __global const Cluster *clusters, __global uchar4 *pixels, int width) {
    const int at = get_global_id(0);
    const bool is_border = (at % width > 0 && labels[at - 1] != labels[at]) || (at >= width && labels[at - width] != labels[at]);
    pixels[at] = is_border ? (uchar4)(0, 0, 0, 255) : clusters[labels[at]].centre.colour;
}
