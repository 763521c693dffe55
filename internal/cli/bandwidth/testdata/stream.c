// Sums and copies 1 GiB in the manner of STREAM, and prints the mean bytes a second of each.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

int main(void) {
	const long n = 1L << 27, repeats = 5;
	long *restrict a = malloc(n * 8), sum = 0;
	double read = 0, copy = 0;
#pragma omp parallel for
	for (long i = 0; i < n; i++) a[i] = 1;
	for (int r = -1; r < repeats; r++) {
		double start = omp_get_wtime();
#pragma omp parallel for reduction(+ : sum)
		for (long i = 0; i < n; i++) sum += a[i];
		double middle = omp_get_wtime();
		long *restrict from = a, *restrict to = a + n / 2;
#pragma omp parallel for
		for (long i = 0; i < n / 2; i++) to[i] = from[i];
		double end = omp_get_wtime();
		if (r >= 0) read += n * 8 / (middle - start) / repeats, copy += n * 8 / (end - middle) / repeats;
	}
	printf("%f %f\n", read, copy);
	return sum != n * (repeats + 1);
}
