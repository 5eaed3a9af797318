// A program that has not moved: it uses only libzmq. It sends five readings and exits.
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <zmq.h>

int main(void) {
	const char topic[] = "room/temperature";
	void *context = zmq_ctx_new();
	// Unlike PUB, an XPUB socket can wait for its first subscription.
	void *socket = zmq_socket(context, ZMQ_XPUB);
	if (zmq_bind(socket, "ipc://thermometer.sock") < 0 || zmq_recv(socket, NULL, 0, 0) < 0) {
		perror("publisher");
		return 1;
	}
	for (int seq = 1; seq <= 5; seq++) {
		// In msgpack: {"Seq": seq, "Celsius": celsius}
		unsigned char payload[23] = "\x82\xa3Seq?\xa7" "Celsius\xcb";
		double celsius = 20 + seq / 2.0;
		uint64_t bits;
		memcpy(&bits, &celsius, sizeof bits);
		payload[5] = seq;
		for (int i = 0; i < 8; i++) payload[15 + i] = bits >> (56 - 8 * i);
		zmq_send(socket, topic, strlen(topic), ZMQ_SNDMORE);
		zmq_send(socket, payload, sizeof payload, 0);
	}
	zmq_close(socket);
	zmq_ctx_term(context); // waits until the messages have been sent
	puts("sent 5 readings");
}
