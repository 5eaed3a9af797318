// A benchmark worker on Fast DDS 2, with the roles and the protocol of ../worker.go.
//
// It uses shared memory, which Fast DDS prefers within a host, and no other transport, so it
// reaches no network. Topics are reliable and keep all, and handlers run in the listener.

#include <fastdds/dds/domain/DomainParticipant.hpp>
#include <fastdds/dds/domain/DomainParticipantFactory.hpp>
#include <fastdds/dds/publisher/DataWriter.hpp>
#include <fastdds/dds/publisher/Publisher.hpp>
#include <fastdds/dds/subscriber/DataReader.hpp>
#include <fastdds/dds/subscriber/DataReaderListener.hpp>
#include <fastdds/dds/subscriber/SampleInfo.hpp>
#include <fastdds/dds/subscriber/Subscriber.hpp>
#include <fastdds/rtps/transport/shared_mem/SharedMemTransportDescriptor.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <future>
#include <iostream>
#include <thread>

#include "cpp/protocol.h"

using namespace eprosima::fastdds::dds;
using eprosima::fastrtps::rtps::InstanceHandle_t;
using eprosima::fastrtps::rtps::SerializedPayload_t;
using Payload = std::vector<unsigned char>;

static uint32_t size;
static int variants;
static DomainParticipant *participant;

// An array of octets, whose CDR form is its bytes.
struct PayloadType : TopicDataType {
  PayloadType() {
    setName("Payload");
    m_typeSize = 4 + size;
    m_isGetKeyDefined = false;
  }
  bool serialize(void *data, SerializedPayload_t *out) override {
    std::memcpy(out->data, "\0\1\0\0", 4);
    std::memcpy(out->data + 4, static_cast<Payload *>(data)->data(), size);
    out->length = 4 + size;
    out->encapsulation = CDR_LE;
    return true;
  }
  bool deserialize(SerializedPayload_t *in, void *data) override {
    static_cast<Payload *>(data)->assign(in->data + 4, in->data + in->length);
    return true;
  }
  std::function<uint32_t()> getSerializedSizeProvider(void *) override {
    return [] { return 4 + size; };
  }
  void *createData() override { return new Payload; }
  void deleteData(void *data) override { delete static_cast<Payload *>(data); }
  bool getKey(void *, InstanceHandle_t *, bool) override { return false; }
};

template <typename Qos> static Qos lossless(Qos qos) {
  qos.reliability().kind = RELIABLE_RELIABILITY_QOS;
  qos.reliability().max_blocking_time = {30, 0};
  qos.durability().kind = VOLATILE_DURABILITY_QOS;
  qos.history().kind = KEEP_ALL_HISTORY_QOS;
  // What is in flight must fit the segment and the port's queue, or it is dropped and sent again.
  auto &limits = qos.resource_limits();
  limits.max_samples = limits.max_samples_per_instance = limits.allocated_samples = std::min(4000u, (32u << 20) / size);
  limits.max_instances = 1;
  return qos;
}

class Writer {
 public:
  explicit Writer(const char *topic) : messages(variants + 1, Payload(size, 7)) {
    for (int n = 0; n <= variants; n++) messages[n].front() = messages[n].back() = n;
    auto qos = lossless(DATAWRITER_QOS_DEFAULT);
    qos.reliable_writer_qos().times.heartbeatPeriod = {0, 5'000'000};  // a full history waits for one
    qos.reliable_writer_qos().times.nackResponseDelay = {0, 0};
    writer = participant->create_publisher(PUBLISHER_QOS_DEFAULT)
                 ->create_datawriter(participant->create_topic(topic, "Payload", TOPIC_QOS_DEFAULT), qos);
    require(writer, "cannot create a writer");
    for (PublicationMatchedStatus status; status.current_count == 0; writer->get_publication_matched_status(status))
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  void send(int n) {
    ReturnCode_t result;
    // With a full history, 2.9 times out long before max_blocking_time.
    while ((result = writer->write(&messages[n], HANDLE_NIL)) == ReturnCode_t::RETCODE_TIMEOUT) std::this_thread::yield();
    if (result != ReturnCode_t::RETCODE_OK) require(false, "write returned " + std::to_string(result()));
  }

 private:
  std::vector<Payload> messages;
  DataWriter *writer;
};

class Reader : DataReaderListener {
 public:
  Reader(const char *topic, std::function<void(int)> handle) : handle(std::move(handle)) {
    auto qos = lossless(DATAREADER_QOS_DEFAULT);
    qos.reliable_reader_qos().times.heartbeatResponseDelay = {0, 0};
    require(participant->create_subscriber(SUBSCRIBER_QOS_DEFAULT)
                ->create_datareader(participant->create_topic(topic, "Payload", TOPIC_QOS_DEFAULT), qos, this),
            "cannot create a reader");
  }

 private:
  void on_data_available(DataReader *reader) override {
    for (SampleInfo info; reader->take_next_sample(&message, &info) == ReturnCode_t::RETCODE_OK;) {
      if (!info.valid_data) continue;
      require(message.size() == size && message.front() == message.back(), "a message arrived damaged");
      handle(message.front());
    }
  }
  std::function<void(int)> handle;
  Payload message;
};

// Reports that the worker is ready, runs each requested round, and exits.
[[noreturn]] static void runRounds(std::function<void(int64_t deadline)> round) {
  Tally().emit();
  for (int64_t duration; std::cin >> duration;) round(now() + duration);
  participant->delete_contained_entities();  // removes the files in /dev/shm
  DomainParticipantFactory::get_instance()->delete_participant(participant);
  std::_Exit(0);
}

static void playPublisher() {
  Writer writer("data");
  runRounds([&](int64_t deadline) {
    Tally t;
    t.start = now();
    do writer.send(t.count++ % variants);
    while (now() < deadline);
    writer.send(variants);
    t.end = now();
    t.emit();
  });
}

static void playSubscriber() {
  Tally t;
  Reader reader("data", [&](int n) {
    if (n != variants) {
      t.gaps += n != t.count++ % variants;
      return;
    }
    t.end = now();
    t.emit();
    t = {};
  });
  runRounds(nullptr);
}

static void playPong() {
  Writer writer("pong");
  Reader reader("ping", [&](int n) { writer.send(n); });
  runRounds(nullptr);
}

static void playPing() {
  std::function<void(int)> onPong;
  Reader reader("pong", [&](int n) { onPong(n); });
  Writer writer("ping");
  runRounds([&](int64_t deadline) {
    Tally t;
    auto done = std::make_shared<std::promise<void>>();
    int64_t sentAt = t.start = now();
    onPong = [&, done](int n) {
      t.end = now();
      t.times.push_back(t.end - sentAt);
      require(n == t.count++ % variants, "a ping got the wrong answer");
      if (t.end >= deadline) return std::shared_ptr(done)->set_value();
      sentAt = now();
      writer.send(t.count % variants);
    };
    writer.send(0);
    done->get_future().wait();
    t.emit();
  });
}

int main(int argc, char **argv) {
  if (argc != 5) {
    std::cout << "usage: worker ROLE SIZE VARIANTS DOMAIN\n";
    return argc > 1;
  }
  const std::string role = argv[1];
  size = std::stoul(argv[2]);
  variants = std::stoi(argv[3]);

  auto memory = std::make_shared<eprosima::fastdds::rtps::SharedMemTransportDescriptor>();
  memory->segment_size(48 << 20);
  memory->max_message_size(2 << 20);
  memory->port_queue_capacity(8192);
  DomainParticipantQos qos;
  qos.transport().use_builtin_transports = false;
  qos.transport().user_transports.push_back(memory);
  participant = DomainParticipantFactory::get_instance()->create_participant(std::stoi(argv[4]), qos);
  require(participant, "cannot create a participant");
  TypeSupport(new PayloadType).register_type(participant);

  if (role == "publisher") playPublisher();
  if (role == "subscriber") playSubscriber();
  if (role == "ping") playPing();
  if (role == "pong") playPong();
  require(false, "unknown role");
}
