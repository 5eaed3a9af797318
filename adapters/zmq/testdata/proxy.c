// A broker. Usage: proxy PUBLISHERS_ENDPOINT SUBSCRIBERS_ENDPOINT
#include <zmq.h>

int main(int argc, char **argv) {
	void *context = zmq_ctx_new();
	void *frontend = zmq_socket(context, ZMQ_XSUB), *backend = zmq_socket(context, ZMQ_XPUB);
	return argc != 3 || zmq_bind(frontend, argv[1]) || zmq_bind(backend, argv[2]) || zmq_proxy(frontend, backend, NULL);
}
