// "fastdds DOMAIN server|client|repeater [defaults]" speaks the protocol of rmw_fastrtps until its input
// ends. It stays on loopback, unless "defaults" selects the default transports of Fast DDS.
//
//   server    answers /add_two_ints. A request with a = -1 is answered after the next one, one with
//             a = -2 never, and one with a = -3 with b more bytes.
//   client    keeps calling it, with 32 bytes that would pass for a header and two numbers.
//   repeater  publishes on /again what it hears on /chatter.

#include <atomic>
#include <cstring>
#include <iostream>
#include <optional>
#include <thread>

#include "fastdds.hpp"

static void awaitReader(DataWriter *writer, const std::atomic<bool> &running) {
  for (PublicationMatchedStatus status; running && status.current_count == 0; writer->get_publication_matched_status(status))
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
}

int main(int argc, char **argv) {
  if (argc != 3 && argc != 4) return 2;
  const std::string role = argv[2];
  DomainParticipant *participant = join(std::stoi(argv[1]), argc == 4);
  if (participant == nullptr) return 1;
  Topic *in = createTopic(participant, "rq/add_two_intsRequest", "example_interfaces::srv::dds_::AddTwoInts_Request_");
  Topic *out = createTopic(participant, "rr/add_two_intsReply", "example_interfaces::srv::dds_::AddTwoInts_Response_");
  if (role == "client") std::swap(in, out);
  if (role == "repeater") {
    in = createTopic(participant, "rt/chatter", "std_msgs::msg::dds_::String_");
    out = createTopic(participant, "rt/again", "std_msgs::msg::dds_::String_");
  }
  DataWriter *writer = participant->create_publisher(PUBLISHER_QOS_DEFAULT)->create_datawriter(out, asInRos(DATAWRITER_QOS_DEFAULT));
  DataReader *reader = participant->create_subscriber(SUBSCRIBER_QOS_DEFAULT)->create_datareader(in, asInRos(DATAREADER_QOS_DEFAULT));
  std::cout << "ready" << std::endl;

  std::atomic<bool> running = true;
  std::thread input([&] {
    for (std::string line; std::getline(std::cin, line);) {}
    running = false;
  });
  auto write = [&](Bytes sample, rtps::SampleIdentity related) {
    rtps::WriteParams params;
    params.related_sample_identity(related);
    writer->write(&sample, params);
  };
  if (role == "client") {
    awaitReader(writer, running);
    rtps::SampleIdentity replyTo;
    replyTo.writer_guid(reader->guid());
    for (; running; std::this_thread::sleep_for(std::chrono::milliseconds(50))) write(sampleOf({1, 2, 3, 4}), replyTo);
  }

  std::optional<std::pair<Bytes, rtps::SampleIdentity>> held;
  for (Bytes sample; running; reader->wait_for_unread_message({0, 20'000'000})) {
    for (SampleInfo info; reader->take_next_sample(&sample, &info) == ReturnCode_t::RETCODE_OK;) {
      if (!info.valid_data) continue;
      if (role == "repeater") {
        awaitReader(writer, running);
        writer->write(&sample);
        continue;
      }
      int64_t n[2];
      if (sample.size() != 4 + sizeof n) {
        std::cout << "a request of " << sample.size() << " bytes" << std::endl;
        continue;
      }
      std::memcpy(n, sample.data() + 4, sizeof n);
      const Bytes reply = sampleOf({n[0] + n[1]}).append(n[0] == -3 ? n[1] : 0, 'x');
      if (n[0] == -1) held = {reply, info.sample_identity};
      if (n[0] == -1 || n[0] == -2) continue;
      write(reply, info.sample_identity);
      if (held) write(held->first, held->second);
      held.reset();
    }
  }
  input.join();
  participant->delete_contained_entities();
  DomainParticipantFactory::get_instance()->delete_participant(participant);
}
