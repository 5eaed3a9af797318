// "fastddscaller DOMAIN MODE" calls /add_two_ints as rmw_fastrtps does. Each line of input has five numbers:
//
//   CLIENTS CALLS REQUEST_PADDING REPLY_PADDING HEARTBEAT_MILLISECONDS
//
// It creates that many clients, which make their calls concurrently, and then prints how many replies were
// right and wrong. The second addend is REPLY_PADDING, and the reply has that many bytes after the sum.
//
//   loopback      uses only that interface, as all modes but the next do.
//   defaults      uses the default transports of Fast DDS.
//   early         also writes a request before it has a server, and prints "called early".
//   anonymous     writes requests without a related sample identity.
//   secure PATH   uses DDS Security, with the enclave in that directory.

#include <fastdds/dds/log/StdoutErrConsumer.hpp>

#include <atomic>
#include <cstring>
#include <iostream>
#include <map>
#include <thread>
#include <vector>

#include "fastdds.hpp"

using Clock = std::chrono::steady_clock;
constexpr auto timeout = std::chrono::minutes(1);

struct Command {
  int64_t clientCount, callCount, requestPadding, replyPadding, heartbeatMilliseconds;
};

static std::string mode;
static Publisher *publisher;
static Subscriber *subscriber;
static Topic *requestTopic, *replyTopic;
static std::atomic<int64_t> lastAddend, rightCount, wrongCount;

static DomainParticipantQos getSecureQos(const std::string &enclave) {
  DomainParticipantQos qos;
  auto &properties = qos.properties().properties();
  for (const auto &[name, value] : std::map<std::string, std::string>{
           {"auth.plugin", "builtin.PKI-DH"},
           {"access.plugin", "builtin.Access-Permissions"},
           {"crypto.plugin", "builtin.AES-GCM-GMAC"},
           {"auth.builtin.PKI-DH.identity_ca", "/identity_ca.cert.pem"},
           {"auth.builtin.PKI-DH.identity_certificate", "/cert.pem"},
           {"auth.builtin.PKI-DH.private_key", "/key.pem"},
           {"access.builtin.Access-Permissions.permissions_ca", "/permissions_ca.cert.pem"},
           {"access.builtin.Access-Permissions.governance", "/governance.p7s"},
           {"access.builtin.Access-Permissions.permissions", "/permissions.p7s"},
       })
    properties.emplace_back("dds.sec." + name, value[0] == '/' ? "file://" + enclave + value : value);
  return qos;
}

static Bytes buildExpectedReply(int64_t a, int64_t b) {
  const uint32_t length = b;
  Bytes reply = sampleOf({a + b}).append(reinterpret_cast<const char *>(&length), sizeof length);
  for (int64_t i = 0; i < b; i++) reply.push_back((a + i) % 251);
  return reply.append(-reply.size() % 4, '\0');
}

class Client {
 public:
  explicit Client(const Command &command) : command(command) {
    DataReaderQos readerQos = asInRos(DATAREADER_QOS_DEFAULT);
    readerQos.history().kind = KEEP_ALL_HISTORY_QOS;  // or on a loaded machine other clients' replies would evict its own
    reader = subscriber->create_datareader(replyTopic, readerQos);
    DataWriterQos writerQos = asInRos(DATAWRITER_QOS_DEFAULT);
    writerQos.reliable_writer_qos().times.heartbeatPeriod = command.heartbeatMilliseconds / 1000.0L;
    writer = publisher->create_datawriter(requestTopic, writerQos);
  }

  ~Client() {
    publisher->delete_datawriter(writer);
    subscriber->delete_datareader(reader);
  }

  void run() {
    if (mode == "early") {
      writeRequest(0);
      std::cout << "called early" << std::endl;
    }
    if (!waitForServer()) return;
    for (int64_t i = 0; i < command.callCount; i++) {
      const int64_t a = ++lastAddend;
      if (!takeReply(writeRequest(a), buildExpectedReply(a, command.replyPadding))) return;
    }
  }

 private:
  bool waitForServer() {
    for (const auto deadline = Clock::now() + timeout; Clock::now() < deadline; std::this_thread::sleep_for(std::chrono::milliseconds(5))) {
      PublicationMatchedStatus readers;
      SubscriptionMatchedStatus writers;
      writer->get_publication_matched_status(readers);
      reader->get_subscription_matched_status(writers);
      if (readers.current_count == 1 && writers.current_count == 1) return true;
    }
    return false;
  }

  rtps::SequenceNumber_t writeRequest(int64_t a) {
    Bytes request = sampleOf({a, command.replyPadding}).append(command.requestPadding, '\0');
    rtps::WriteParams params;
    if (mode != "anonymous") params.related_sample_identity().writer_guid() = reader->guid();
    writer->write(&request, params);
    return params.sample_identity().sequence_number();
  }

  // takeReply checks the first reply that names this client's reader.
  bool takeReply(rtps::SequenceNumber_t request, const Bytes &expected) {
    Bytes reply;
    for (const auto deadline = Clock::now() + timeout; Clock::now() < deadline; reader->wait_for_unread_message({0, 20'000'000})) {
      for (SampleInfo info; reader->take_next_sample(&reply, &info) == ReturnCode_t::RETCODE_OK;) {
        if (!info.valid_data || info.related_sample_identity.writer_guid() != reader->guid()) continue;
        ++(info.related_sample_identity.sequence_number() == request && reply == expected ? rightCount : wrongCount);
        return true;
      }
    }
    return false;
  }

  const Command command;
  DataReader *reader;
  DataWriter *writer;
};

int main(int argc, char **argv) {
  if (argc < 3) return 2;
  mode = argv[2];
  auto log = std::make_unique<StdoutErrConsumer>();
  log->stderr_threshold(Log::Kind::Info);  // the test reads standard output
  Log::ClearConsumers();
  Log::RegisterConsumer(std::move(log));
  DomainParticipant *participant = join(std::stoi(argv[1]), mode == "defaults", argc > 3 ? getSecureQos(argv[3]) : DomainParticipantQos());
  if (participant == nullptr) return 1;
  publisher = participant->create_publisher(PUBLISHER_QOS_DEFAULT);
  subscriber = participant->create_subscriber(SUBSCRIBER_QOS_DEFAULT);
  requestTopic = createTopic(participant, "rq/add_two_intsRequest", "example_interfaces::srv::dds_::AddTwoInts_Request_");
  replyTopic = createTopic(participant, "rr/add_two_intsReply", "example_interfaces::srv::dds_::AddTwoInts_Response_");
  std::cout << "ready" << std::endl;

  for (Command c; std::cin >> c.clientCount >> c.callCount >> c.requestPadding >> c.replyPadding >> c.heartbeatMilliseconds;) {
    std::vector<std::thread> clients;
    for (int64_t i = 0; i < c.clientCount; i++) clients.emplace_back([&] { Client(c).run(); });
    for (std::thread &client : clients) client.join();
    std::cout << rightCount.exchange(0) << " right, " << wrongCount.exchange(0) << " wrong" << std::endl;
  }
  participant->delete_contained_entities();
  DomainParticipantFactory::get_instance()->delete_participant(participant);
}
