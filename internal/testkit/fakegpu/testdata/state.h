// What both stand-ins share: the scripted state of the cards.
//
// Every call reads the file named by FAKE_GPU_STATE anew, so a test can change it
// at any time. Its lines are "CARD KEY VALUE". A key that is not there is 0.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

typedef unsigned long long u64;

// A card's MIG instance has the card's number plus this, and shares its state.
enum { MIG = 100 };

// The values of the key "model" that stand for real products.
enum { GB10 = 10, GH200 = 200 };

static long long get(long card, const char *key) {
	char text[32768] = "\n";
	FILE *f = fopen(getenv("FAKE_GPU_STATE"), "r");
	if (f == NULL) {
		abort();
	}
	size_t length = fread(text + 1, 1, sizeof text - 2, f);
	text[1 + length] = 0;
	fclose(f);

	char start[96];
	int skip = snprintf(start, sizeof start, "\n%ld %s ", card % MIG, key);
	char *line = strstr(text, start);
	return line ? atoll(line + skip) : 0;
}

static long long get_or(long card, const char *key, long long usual) {
	long long value = get(card, key);
	return value ? value : usual;
}

// fault sleeps for "sleep_CALL" milliseconds. It returns the error code in
// "fail_CALL", or else that in "fail_all".
static int fault(long card, const char *call) {
	char key[64];
	snprintf(key, sizeof key, "sleep_%s", call);
	long long ms = get(card, key);
	if (ms) {
		nanosleep(&(struct timespec){ms / 1000, ms % 1000 * 1000000}, NULL);
	}
	snprintf(key, sizeof key, "fail_%s", call);
	return get_or(card, key, get(card, "fail_all"));
}

static u64 total_memory(long card) { return get_or(card, "total", 80ULL << 30); }

static u64 reserved_memory(long card) { return get_or(card, "reserved", 900 << 20); }

static void write_name(long card, char *out, size_t size) {
	long long model = get(card, "model");
	if (model == GB10) {
		snprintf(out, size, "NVIDIA GB10");
	} else if (model == GH200) {
		snprintf(out, size, "NVIDIA GH200 480GB");
	} else {
		snprintf(out, size, "Fake, model %lld", model);
	}
}
