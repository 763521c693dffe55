// A stand-in for libcuda.so.1 with two cards. It aborts on a wrong call, moves
// 1 GB a second of pinned memory and half that of pageable, and spends that time
// in cuCtxSynchronize, so that a copy which is not waited for looks too fast.
#define _GNU_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define NEED(x) if (!(x)) { fprintf(stderr, "fake libcuda: %s: not %s\n", __func__, #x); abort(); }
#define BASE(c) ((uint64_t)((c) - cards + 1) << 40)

static struct card { int retained, streams; size_t size, pinned_size; char *pinned; double owed; uint64_t moved; } cards[2];
static __thread struct card *current;
static int started;

int cuInit(unsigned flags) { NEED(flags == 0); started = 1; return 0; }
int cuGetErrorName(int code, const char **name) { *name = "CUDA_ERROR_OUT_OF_MEMORY"; return code != 2; }
int cuDeviceGetCount(int *n) { NEED(started); *n = 2; return 0; }
int cuDeviceGet(int *device, int i) { NEED(i >= 0 && i < 2); *device = i; return 0; }
int cuDevicePrimaryCtxRetain(struct card **c, int i) { *c = &cards[i]; cards[i].retained++; return 0; }
int cuCtxSetCurrent(struct card *c) { NEED(c->retained); current = c; return 0; }

int cuDevicePrimaryCtxRelease_v2(int i) {
	struct card *c = &cards[i];
	NEED(c->retained-- == 1 && !c->size && !c->pinned && !c->streams && c->owed == 0);
	fprintf(stderr, "card %d moved %llu\n", i, (unsigned long long)c->moved);
	return 0;
}

int cuMemAlloc_v2(uint64_t *p, size_t n) {
	NEED(current && !current->moved);
	if (n > 100 << 20) return 2;
	current->size = n;
	*p = BASE(current);
	return 0;
}
int cuMemFree_v2(uint64_t p) { NEED(current && p == BASE(current)); current->size = 0; return 0; }

int cuMemHostAlloc(char **p, size_t n, unsigned flags) {
	NEED(current && !current->moved && flags == 0);
	*p = current->pinned = malloc(current->pinned_size = n);
	return 0;
}
int cuMemFreeHost(char *p) { NEED(current && p == current->pinned); free(p); current->pinned = 0; return 0; }
int cuStreamCreate(uintptr_t *s, unsigned flags) { NEED(current && flags == 1); *s = ++current->streams; return 0; }
int cuStreamDestroy_v2(uintptr_t s) { NEED(current && s == current->streams--); return 0; }

static int move(uint64_t device, const char *host, size_t n, uintptr_t stream, int async) {
	NEED(current && device >= BASE(current) && device + n <= BASE(current) + current->size);
	int pinned = host >= current->pinned && host + n <= current->pinned + current->pinned_size;
	NEED(!async || (pinned && stream >= 1 && stream <= current->streams && host - current->pinned == device - BASE(current)));
	NEED(!n || (host[0] == 1 && host[n - 1] == 1)); // it was touched beforehand
	current->owed += n / (pinned ? 1e9 : 0.5e9);
	current->moved += n;
	return 0;
}
int cuMemcpyHtoD_v2(uint64_t d, char *h, size_t n) { return move(d, h, n, 0, 0); }
int cuMemcpyDtoH_v2(char *h, uint64_t d, size_t n) { return move(d, h, n, 0, 0); }
int cuMemcpyHtoDAsync_v2(uint64_t d, char *h, size_t n, uintptr_t s) { return move(d, h, n, s, 1); }
int cuMemcpyDtoHAsync_v2(char *h, uint64_t d, size_t n, uintptr_t s) { return move(d, h, n, s, 1); }

int cuCtxSynchronize(void) {
	NEED(current);
	struct timespec left = {0, current->owed * 1e9};
	while (nanosleep(&left, &left)) {}
	current->owed = 0;
	return 0;
}
