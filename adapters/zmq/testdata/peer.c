// A ZeroMQ program that a test controls through its standard streams.
//
// Usage: peer TYPE bind|connect ENDPOINT [IDENTITY]
//
// It prints each message that it receives on one line: the frames joined by "|", with other than
// printable bytes as %XX. It reads these commands, and exits at the end of its input:
//
//   send MESSAGE            MESSAGE is written as a received one is printed
//   subscribe FILTER
//   unsubscribe FILTER
//   echo                    return each later message after printing it
//   flood TOPIC COUNT SIZE  send numbered messages of two frames, without dropping any
//   count COUNT             check that the next COUNT messages are numbered from 0, and print "counted"
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zmq.h>

enum { max_frame_count = 8 };

static void *peer;
static int echoing;
static long expected_count, received_count;

static void check(int result, const char *operation) {
	if (result < 0) {
		fprintf(stderr, "%s: %s\n", operation, zmq_strerror(zmq_errno()));
		exit(1);
	}
}

static void send_message(char *text) {
	while (text) {
		char *frame = strsep(&text, "|");
		size_t size = 0;
		for (char *next = frame; *next; next++) {
			unsigned byte = (unsigned char)*next;
			if (byte == '%' && sscanf(next + 1, "%2x", &byte) == 1) next += 2;
			frame[size++] = (char)byte;
		}
		check(zmq_send(peer, frame, size, text ? ZMQ_SNDMORE : 0), "send");
	}
}

static void print_message(zmq_msg_t *frames, int frame_count) {
	for (int i = 0; i < frame_count; i++) {
		const unsigned char *data = zmq_msg_data(&frames[i]);
		for (size_t j = 0; j < zmq_msg_size(&frames[i]); j++) {
			int printable = data[j] >= ' ' && data[j] <= '~' && data[j] != '%' && data[j] != '|';
			printf(printable ? "%c" : "%%%02X", data[j]);
		}
		putchar(i + 1 < frame_count ? '|' : '\n');
	}
}

static void count_message(zmq_msg_t *payload) {
	int64_t number;
	memcpy(&number, zmq_msg_data(payload), sizeof number);
	if (number != received_count) {
		printf("message %ld has the number %ld\n", received_count, (long)number);
		exit(1);
	}
	if (++received_count == expected_count) puts("counted");
}

static void receive_message(void) {
	zmq_msg_t frames[max_frame_count];
	int frame_count = 0;
	do {
		zmq_msg_init(&frames[frame_count]);
		check(zmq_msg_recv(&frames[frame_count], peer, 0), "receive");
	} while (zmq_msg_more(&frames[frame_count++]) && frame_count < max_frame_count);
	if (received_count < expected_count) {
		count_message(&frames[frame_count - 1]);
	} else {
		print_message(frames, frame_count);
	}
	for (int i = 0; i < frame_count; i++) {
		if (echoing) check(zmq_msg_send(&frames[i], peer, i + 1 < frame_count ? ZMQ_SNDMORE : 0), "echo");
		zmq_msg_close(&frames[i]);
	}
}

static void send_flood(char *arguments) {
	const char *topic = strsep(&arguments, " ");
	long count = atol(strsep(&arguments, " ")), size = atol(arguments);
	char *payload = calloc(1, size);
	check(zmq_setsockopt(peer, ZMQ_XPUB_NODROP, &(int){1}, sizeof(int)), "ZMQ_XPUB_NODROP");
	for (int64_t number = 0; number < count; number++) {
		memcpy(payload, &number, sizeof number);
		check(zmq_send(peer, topic, strlen(topic), ZMQ_SNDMORE), "flood");
		check(zmq_send(peer, payload, size, 0), "flood");
	}
	free(payload);
}

static void run_command(char *line) {
	line[strcspn(line, "\n")] = 0;
	const char *command = strsep(&line, " ");
	if (!strcmp(command, "send")) {
		send_message(line);
	} else if (!strcmp(command, "subscribe")) {
		check(zmq_setsockopt(peer, ZMQ_SUBSCRIBE, line, strlen(line)), command);
	} else if (!strcmp(command, "unsubscribe")) {
		check(zmq_setsockopt(peer, ZMQ_UNSUBSCRIBE, line, strlen(line)), command);
	} else if (!strcmp(command, "echo")) {
		echoing = 1;
	} else if (!strcmp(command, "flood")) {
		send_flood(line);
	} else if (!strcmp(command, "count")) {
		expected_count = atol(line);
		received_count = 0;
	} else {
		fprintf(stderr, "unknown command %s\n", command);
		exit(1);
	}
}

int main(int argc, char **argv) {
	// In the order of their values in zmq.h.
	const char *types[] = {"PAIR", "PUB", "SUB", "REQ", "REP", "DEALER", "ROUTER", "PULL", "PUSH", "XPUB", "XSUB"};
	void *context = zmq_ctx_new();
	for (int type = 0; argc >= 4 && type <= ZMQ_XSUB; type++) {
		if (!strcmp(argv[1], types[type])) peer = zmq_socket(context, type);
	}
	check(peer ? 0 : -1, "socket");
	check(zmq_setsockopt(peer, ZMQ_LINGER, &(int){5000}, sizeof(int)), "ZMQ_LINGER");
	// Otherwise a publisher that connects keeps a subscriber's filters after it has disconnected.
	check(zmq_setsockopt(peer, ZMQ_IMMEDIATE, &(int){!strcmp(argv[1], "XPUB")}, sizeof(int)), "ZMQ_IMMEDIATE");
	if (argc > 4) check(zmq_setsockopt(peer, ZMQ_ROUTING_ID, argv[4], strlen(argv[4])), "ZMQ_ROUTING_ID");
	check(strcmp(argv[2], "bind") ? zmq_connect(peer, argv[3]) : zmq_bind(peer, argv[3]), argv[2]);
	setvbuf(stdin, NULL, _IONBF, 0); // zmq_poll cannot see buffered input
	setvbuf(stdout, NULL, _IOLBF, 0);
	puts("ready");

	zmq_pollitem_t items[] = {{.fd = 0, .events = ZMQ_POLLIN}, {.socket = peer, .events = ZMQ_POLLIN}};
	char *line = NULL;
	for (size_t capacity = 0;;) {
		check(zmq_poll(items, 2, -1), "poll");
		if (!items[0].revents) {
			receive_message();
		} else if (getline(&line, &capacity, stdin) > 0) {
			run_command(line);
		} else {
			break;
		}
	}
	free(line);
	zmq_close(peer);
	return zmq_ctx_term(context);
}
