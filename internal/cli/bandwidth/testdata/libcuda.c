// A stand-in for libcuda.so.1 with two cards. It aborts on a wrong call.
//
// It moves 1 GB a second of pinned memory, and half that of pageable. That time
// is spent in cuCtxSynchronize, so a copy that is not waited for looks too fast.
#define _GNU_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define NEED(condition)                                                          \
	do {                                                                         \
		if (!(condition)) {                                                      \
			fprintf(stderr, "fake libcuda: %s: not %s\n", __func__, #condition); \
			abort();                                                             \
		}                                                                        \
	} while (0)

enum { OUT_OF_MEMORY = 2, CARD_BYTES = 100 << 20 };

// A card is also its own context.
static struct card {
	int retained;
	uintptr_t streams;
	size_t size;
	char *pinned;
	size_t pinned_size;
	double seconds_owed;
	uint64_t moved;
} cards[2];

// As in CUDA, the current context belongs to a thread.
static __thread struct card *current;
static int started;

// base gives each card's buffer an address that no other card has.
static uint64_t base(void) { return (uint64_t)(current - cards + 1) << 40; }

int cuInit(unsigned flags) {
	NEED(flags == 0);
	started = 1;
	return 0;
}

int cuGetErrorName(int code, const char **name) {
	*name = code == OUT_OF_MEMORY ? "CUDA_ERROR_OUT_OF_MEMORY" : NULL;
	return *name == NULL;
}

int cuDeviceGetCount(int *count) {
	NEED(started);
	*count = 2;
	return 0;
}

int cuDeviceGet(int *device, int ordinal) {
	NEED(ordinal >= 0 && ordinal < 2);
	*device = ordinal;
	return 0;
}

int cuDevicePrimaryCtxRetain(struct card **context, int device) {
	*context = &cards[device];
	cards[device].retained++;
	return 0;
}

int cuCtxSetCurrent(struct card *context) {
	NEED(context->retained);
	current = context;
	return 0;
}

// Everything must have been freed and waited for by now.
int cuDevicePrimaryCtxRelease_v2(int device) {
	struct card *c = &cards[device];
	NEED(c->retained == 1 && !c->size && !c->pinned && !c->streams && c->seconds_owed == 0);
	c->retained = 0;
	fprintf(stderr, "card %d moved %llu\n", device, (unsigned long long)c->moved);
	return 0;
}

// Memory must be allocated before the first copy, so that it is not timed.
int cuMemAlloc_v2(uint64_t *address, size_t size) {
	NEED(current && !current->moved);
	if (size > CARD_BYTES) {
		return OUT_OF_MEMORY;
	}
	current->size = size;
	*address = base();
	return 0;
}

int cuMemFree_v2(uint64_t address) {
	NEED(current && address == base());
	current->size = 0;
	return 0;
}

int cuMemHostAlloc(char **memory, size_t size, unsigned flags) {
	NEED(current && !current->moved && flags == 0);
	current->pinned = malloc(size);
	current->pinned_size = size;
	*memory = current->pinned;
	return 0;
}

int cuMemFreeHost(char *memory) {
	NEED(current && memory == current->pinned);
	free(memory);
	current->pinned = NULL;
	return 0;
}

int cuStreamCreate(uintptr_t *stream, unsigned flags) {
	NEED(current && flags == 1);
	current->streams++;
	*stream = current->streams;
	return 0;
}

int cuStreamDestroy_v2(uintptr_t stream) {
	NEED(current && stream == current->streams);
	current->streams--;
	return 0;
}

static int is_pinned(const char *host, size_t size) {
	return host >= current->pinned && host + size <= current->pinned + current->pinned_size;
}

static int move(uint64_t device, const char *host, size_t size) {
	NEED(current && device >= base() && device + size <= base() + current->size);
	// The host's memory must have been touched beforehand.
	NEED(size == 0 || (host[0] == 1 && host[size - 1] == 1));
	current->seconds_owed += size / (is_pinned(host, size) ? 1e9 : 0.5e9);
	current->moved += size;
	return 0;
}

static int move_chunk(uint64_t device, const char *host, size_t size, uintptr_t stream) {
	NEED(current && is_pinned(host, size) && stream >= 1 && stream <= current->streams);
	NEED(host - current->pinned == device - base());
	return move(device, host, size);
}

int cuMemcpyHtoD_v2(uint64_t to, char *from, size_t size) { return move(to, from, size); }
int cuMemcpyDtoH_v2(char *to, uint64_t from, size_t size) { return move(from, to, size); }
int cuMemcpyHtoDAsync_v2(uint64_t to, char *from, size_t size, uintptr_t stream) { return move_chunk(to, from, size, stream); }
int cuMemcpyDtoHAsync_v2(char *to, uint64_t from, size_t size, uintptr_t stream) { return move_chunk(from, to, size, stream); }

int cuCtxSynchronize(void) {
	NEED(current);
	struct timespec left = {0, current->seconds_owed * 1e9};
	while (nanosleep(&left, &left) != 0) {
		// A signal woke it early.
	}
	current->seconds_owed = 0;
	return 0;
}
