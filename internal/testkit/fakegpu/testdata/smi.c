// A stand-in for "nvidia-smi --query-gpu=FIELDS --format=csv,noheader,nounits [-lms N]".
#include "state.h"

// print_number prints a field that is a reading. It returns 0 for any other.
static int print_number(long card, const char *field) {
	u64 used = get(card, "memory");
	struct {
		const char *field;
		const char *format;
		long long value;
	} cells[] = {
		{"memory.total", "%lld", total_memory(card) >> 20},
		{"memory.reserved", "%lld", reserved_memory(card) >> 20},
		{"memory.used", "%lld", used >> 20},
		{"memory.free", "%lld", (total_memory(card) - reserved_memory(card) - used) >> 20},
		{"utilization.gpu", "%lld", get(card, "utilization")},
		{"power.draw", "%lld.00", get(card, "watts")},
		{"power.draw.instant", "%lld.00", get(card, "watts")},
		{"power.limit", "%lld.00", 400},
		{"temperature.gpu", "%lld", 60},
		{"clocks.sm", "%lld", 1400},
		{"clocks.mem", "%lld", 1600},
		{"pcie.link.width.max", "%lld", 16},
		{"pcie.link.width.current", "%lld", get(card, "lanes")},
		{"clocks_event_reasons.active", "0x%016llx", get(card, "reasons")},
	};
	for (size_t i = 0; i < sizeof cells / sizeof cells[0]; i++) {
		if (strcmp(field, cells[i].field) == 0) {
			printf(cells[i].format, cells[i].value);
			return 1;
		}
	}
	return 0;
}

static void refuse(const char *field) {
	printf("Field \"%s\" is not a valid field to query.\n\n", field);
	exit(2);
}

static void print_cell(long card, const char *field) {
	char name[96];
	write_name(card, name, sizeof name);
	int is_memory = strncmp(field, "memory.", 7) == 0;

	if (strcmp(field, "index") == 0) {
		printf("%ld", card);
	} else if (strcmp(field, "uuid") == 0) {
		printf("GPU-%ldaaa-0", card);
	} else if (strcmp(field, "name") == 0) {
		printf("%s", name);
	} else if (strcmp(field, "driver_version") == 0) {
		printf("580.1");
	} else if (strcmp(field, "display_active") == 0) {
		printf(get(card, "display") ? "Enabled" : "Disabled");
	} else if (is_memory && (fault(card, "memory") || fault(card, field))) {
		printf("[N/A]");
	} else if (fault(card, field)) {
		printf("[Not Supported]");
	} else if (!print_number(card, field)) {
		refuse(field);
	}
}

static void print_row(long card, const char *query) {
	char fields[1024];
	snprintf(fields, sizeof fields, "%s", strchr(query, '=') + 1);
	const char *separator = "";
	for (char *field = strtok(fields, ","); field; field = strtok(NULL, ",")) {
		printf("%s", separator);
		print_cell(card, field);
		separator = ", ";
	}
	putchar('\n');
}

int main(int argc, char **argv) {
	if (get(0, "fail_new_fields") && strstr(argv[1], "power.draw.instant")) {
		refuse("power.draw.instant");
	}
	int loops = argc > 4;
	for (;;) {
		if (fault(0, "smi")) {
			puts("Unable to determine the device handle");
			return 9;
		}
		for (long card = 0; card < get(0, "count"); card++) {
			print_row(card, argv[1]);
		}
		fflush(stdout);
		if (!loops) {
			return 0;
		}
		usleep(1000 * atoi(argv[4]));
	}
}
