// Numeric loop nests: dense algebra, stencils, dynamic programming and particles. The argument is the number of rounds.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define KERNEL __attribute__((noinline))
#define EACH(index, start, end) for (int index = (start); index < (end); index++)

enum { SIDE = 120, DEPTH = 30, BODIES = 300, SAMPLES = 4096 };

struct Body {
    double position[3], speed[3], mass;
};

double first[SIDE][SIDE], second[SIDE][SIDE], third[SIDE][SIDE], volumes[2][DEPTH][DEPTH][DEPTH];
float real[SAMPLES], imaginary[SAMPLES];
int table[SIDE][SIDE];
short signal[SAMPLES], filtered[SAMPLES];
struct Body bodies[BODIES];
int side = SIDE, depth = DEPTH, body_count = BODIES, sample_count = SAMPLES;

KERNEL void multiply_by_columns(int n, double out[n][n], double left[n][n], double right[n][n]) {
    EACH(i, 0, n) EACH(j, 0, n) {
        double sum = 0;
        EACH(k, 0, n) sum += left[i][k] * right[k][j];
        out[i][j] = sum / n;
    }
}

KERNEL void multiply_by_rows(int n, double out[][SIDE], double left[][SIDE], double right[][SIDE]) {
    EACH(i, 0, n) EACH(k, 0, n) EACH(j, 0, n) out[i][j] += 0.01 * left[i][k] * right[k][j];
}

KERNEL void factorize(int n, double matrix[][SIDE]) {
    EACH(i, 0, n) matrix[i][i] += n;
    EACH(i, 0, n) EACH(j, 0, n) {
        EACH(k, 0, j < i ? j : i) matrix[i][j] -= matrix[i][k] * matrix[k][j];
        if (j < i) matrix[i][j] /= matrix[j][j];
    }
}

KERNEL void covariance(int n, double *out, const double *data) {
    EACH(i, 0, n) EACH(j, i, n) {
        out[i * n + j] = 0;
        EACH(k, 0, n) out[i * n + j] += data[k * n + i] * data[k * n + j];
        out[j * n + i] = out[i * n + j] /= n * n;
    }
}

KERNEL void smooth(int n, double out[n][n], double in[n][n]) {
    EACH(i, 1, n - 1) EACH(j, 1, n - 1)
        out[i][j] = 0.2 * (in[i][j] + in[i][j - 1] + in[i][j + 1] + in[i + 1][j] + in[i - 1][j]);
}

KERNEL void diffuse(int n, double out[][DEPTH][DEPTH], double in[][DEPTH][DEPTH]) {
    EACH(i, 1, n - 1) EACH(j, 1, n - 1) EACH(k, 1, n - 1) {
        double across = in[i + 1][j][k] + in[i - 1][j][k] + in[i][j + 1][k] + in[i][j - 1][k];
        out[i][j][k] = 0.125 * (across + in[i][j][k + 1] + in[i][j][k - 1]) + 0.25 * in[i][j][k];
    }
}

KERNEL void shortest_paths(int n, int paths[][SIDE]) {
    EACH(k, 0, n) EACH(i, 0, n) EACH(j, 0, n) {
        int detour = paths[i][k] + paths[k][j];
        paths[i][j] = paths[i][j] < detour ? paths[i][j] : detour;
    }
}

KERNEL void best_splits(int n, int scores[][SIDE]) {
    for (int i = n - 1; i >= 0; i--) EACH(j, i + 1, n) EACH(k, i + 1, j)
        if (scores[i][j] < scores[i][k] + scores[k + 1][j]) scores[i][j] = scores[i][k] + scores[k + 1][j];
}

KERNEL void attract(int n, struct Body *all) {
    EACH(i, 0, n) EACH(j, i + 1, n) {
        double apart[3], square = 0.01;
        EACH(axis, 0, 3) apart[axis] = all[i].position[axis] - all[j].position[axis], square += apart[axis] * apart[axis];
        double pull = 0.01 / (square * sqrt(square));
        EACH(axis, 0, 3) all[i].speed[axis] -= apart[axis] * all[j].mass * pull;
        EACH(axis, 0, 3) all[j].speed[axis] += apart[axis] * all[i].mass * pull;
    }
}

KERNEL void butterflies(int n, float *re, float *im) {
    for (int half = 1; half < n; half *= 2)
        for (int start = 0; start < n; start += 2 * half) EACH(k, start, start + half) {
            float x = 0.6f * re[k + half] - 0.8f * im[k + half], y = 0.8f * re[k + half] + 0.6f * im[k + half];
            re[k + half] = 0.7f * (re[k] - x), im[k + half] = 0.7f * (im[k] - y);
            re[k] = 0.7f * (re[k] + x), im[k] = 0.7f * (im[k] + y);
        }
}

KERNEL void filter(int n, short *out, const short *in, int taps) {
    EACH(i, taps, n) {
        int sum = 0;
        EACH(tap, 0, taps) sum += in[i - tap] * in[tap];
        sum >>= 8;
        out[i] = sum > 32767 ? 32767 : sum < -32768 ? -32768 : sum;
    }
}

static void fill(unsigned seed) {
#define NEXT ((seed = seed * 1664525 + 1013904223) >> 22)
    EACH(i, 0, SIDE) EACH(j, 0, SIDE) first[i][j] = NEXT / 1024.0, second[i][j] = NEXT / 1024.0, table[i][j] = NEXT;
    EACH(i, 0, DEPTH) EACH(j, 0, DEPTH) EACH(k, 0, DEPTH) volumes[0][i][j][k] = NEXT;
    EACH(i, 0, SAMPLES) real[i] = NEXT, imaginary[i] = NEXT, signal[i] = NEXT - 512;
    EACH(i, 0, BODIES) EACH(axis, 0, 3) bodies[i].position[axis] = NEXT / 100.0, bodies[i].mass = NEXT;
}

int main(int count, char **arguments) {
    EACH(round, 0, atoi(arguments[1])) {
        fill(round);
        multiply_by_columns(side, third, first, second);
        multiply_by_rows(side, third, second, first);
        factorize(side, third);
        covariance(side, *first, *third);
        EACH(step, 0, 30) smooth(side, second, first), smooth(side, first, second);
        EACH(step, 0, 30) diffuse(depth, volumes[~step & 1], volumes[step & 1]);
        shortest_paths(side, table);
        EACH(step, 0, 3) best_splits(side, table);
        EACH(step, 0, 4) attract(body_count, bodies);
        EACH(step, 0, 30) butterflies(sample_count, real, imaginary);
        EACH(taps, 60, 68) filter(sample_count, filtered, signal, taps);
        printf("%.6g %.6g %.6g %d ", first[60][61], third[100][7], volumes[0][9][8][7], table[0][SIDE - 1]);
        printf("%.6g %.3g %d\n", bodies[5].speed[1], real[77], filtered[999]);
    }
}
