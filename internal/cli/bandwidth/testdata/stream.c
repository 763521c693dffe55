// Sums and copies 1 GiB in the manner of the STREAM benchmark, and prints the
// mean bytes a second of each.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

int main(void) {
	const long n = 1L << 27;
	const long bytes = n * sizeof(long);
	const long repeats = 5;
	long *restrict a = malloc(bytes);
#pragma omp parallel for
	for (long i = 0; i < n; i++) {
		a[i] = 1;
	}

	long sum = 0;
	double read = 0;
	double copy = 0;
	// Round -1 only warms up.
	for (int round = -1; round < repeats; round++) {
		double start = omp_get_wtime();
#pragma omp parallel for reduction(+ : sum)
		for (long i = 0; i < n; i++) {
			sum += a[i];
		}
		double middle = omp_get_wtime();
		long *restrict from = a;
		long *restrict to = a + n / 2;
#pragma omp parallel for
		for (long i = 0; i < n / 2; i++) {
			to[i] = from[i];
		}
		double end = omp_get_wtime();
		if (round >= 0) {
			read += bytes / (middle - start) / repeats;
			copy += bytes / (end - middle) / repeats;
		}
	}
	printf("%f %f\n", read, copy);
	// Using the sum keeps the compiler from leaving its loop out.
	return sum != n * (repeats + 1);
}
