// "tracks [ENCLAVE_DIRECTORY]" is tracks.c on Fast DDS 2, with its default QoS. Its type is serialized as
// by Fast DDS-Gen 2. With a directory it uses DDS Security.
#include <fastcdr/Cdr.h>
#include <fastdds/rtps/transport/UDPv4TransportDescriptor.h>
#include <poll.h>

#include <cstring>
#include <fastdds/dds/domain/DomainParticipant.hpp>
#include <fastdds/dds/domain/DomainParticipantFactory.hpp>
#include <fastdds/dds/publisher/DataWriter.hpp>
#include <fastdds/dds/publisher/Publisher.hpp>
#include <fastdds/dds/subscriber/DataReader.hpp>
#include <fastdds/dds/subscriber/SampleInfo.hpp>
#include <fastdds/dds/subscriber/Subscriber.hpp>
#include <iostream>
#include <map>

using namespace eprosima::fastdds::dds;
using eprosima::fastcdr::Cdr;
using eprosima::fastcdr::FastBuffer;
namespace rtps = eprosima::fastrtps::rtps;

struct Track {
  int32_t zone;
  int64_t id;
  std::string label;
  uint8_t quality;
};

struct TrackType : TopicDataType {
  TrackType() {
    setName("interop::Track");
    m_typeSize = 256;
    m_isGetKeyDefined = true;
  }
  static Track &cast(void *sample) { return *static_cast<Track *>(sample); }
  bool serialize(void *sample, rtps::SerializedPayload_t *payload) override {
    FastBuffer buffer(reinterpret_cast<char *>(payload->data), payload->max_size);
    Cdr cdr(buffer, Cdr::DEFAULT_ENDIAN, Cdr::DDS_CDR);
    const Track &track = cast(sample);
    cdr.serialize_encapsulation() << track.zone << track.id << track.label << track.quality;
    payload->length = cdr.getSerializedDataLength();
    return true;
  }
  bool deserialize(rtps::SerializedPayload_t *payload, void *sample) override {
    FastBuffer buffer(reinterpret_cast<char *>(payload->data), payload->length);
    Cdr cdr(buffer, Cdr::DEFAULT_ENDIAN, Cdr::DDS_CDR);
    Track &track = cast(sample);
    cdr.read_encapsulation() >> track.zone >> track.id >> track.label >> track.quality;
    return true;
  }
  bool getKey(void *sample, rtps::InstanceHandle_t *handle, bool) override {
    char key[16] = {};
    FastBuffer buffer(key, sizeof key);
    Cdr(buffer, Cdr::BIG_ENDIANNESS) << cast(sample).zone << cast(sample).id;
    for (size_t i = 0; i < sizeof key; i++) handle->value[i] = key[i];
    return true;
  }
  std::function<uint32_t()> getSerializedSizeProvider(void *) override {
    return [this] { return m_typeSize; };
  }
  void *createData() override { return new Track; }
  void deleteData(void *sample) override { delete &cast(sample); }
};

static void enableSecurity(DomainParticipantQos &qos, const std::string &directory) {
  auto &properties = qos.properties().properties();
  properties.emplace_back("dds.sec.auth.plugin", "builtin.PKI-DH");
  properties.emplace_back("dds.sec.access.plugin", "builtin.Access-Permissions");
  properties.emplace_back("dds.sec.crypto.plugin", "builtin.AES-GCM-GMAC");
  for (const auto &[name, file] : std::map<std::string, std::string>{
           {"auth.builtin.PKI-DH.identity_ca", "identity_ca.cert.pem"},
           {"auth.builtin.PKI-DH.identity_certificate", "cert.pem"},
           {"auth.builtin.PKI-DH.private_key", "key.pem"},
           {"access.builtin.Access-Permissions.permissions_ca", "permissions_ca.cert.pem"},
           {"access.builtin.Access-Permissions.governance", "governance.p7s"},
           {"access.builtin.Access-Permissions.permissions", "permissions.p7s"},
       })
    properties.emplace_back("dds.sec." + name, "file://" + directory + "/" + file);
}

int main(int argc, char **argv) {
  DomainParticipantQos qos;
  auto udp = std::make_shared<eprosima::fastdds::rtps::UDPv4TransportDescriptor>();
  udp->interfaceWhiteList = {"127.0.0.1"};
  qos.transport().use_builtin_transports = false;
  qos.transport().user_transports = {udp};
  rtps::Locator_t loopback;
  rtps::IPLocator::setIPv4(loopback, "127.0.0.1");
  qos.wire_protocol().builtin.metatrafficUnicastLocatorList.push_back(loopback);  // and so no multicast
  qos.wire_protocol().builtin.initialPeersList.push_back(loopback);
  if (argc > 1) enableSecurity(qos, argv[1]);
  DomainParticipant *participant = DomainParticipantFactory::get_instance()->create_participant(std::stoi(getenv("DDSBUS_DOMAIN")), qos);
  if (participant == nullptr) return 1;

  TypeSupport(new TrackType).register_type(participant);
  auto createTopic = [&](const char *name) { return participant->create_topic(name, "interop::Track", TOPIC_QOS_DEFAULT); };
  DataWriter *writer = participant->create_publisher(PUBLISHER_QOS_DEFAULT)->create_datawriter(createTopic("out"), DATAWRITER_QOS_DEFAULT);
  DataReader *reader = participant->create_subscriber(SUBSCRIBER_QOS_DEFAULT)->create_datareader(createTopic("in"), DATAREADER_QOS_DEFAULT);

  std::map<InstanceHandle_t, Track> tracks;
  for (pollfd input = {0, POLLIN}; poll(&input, 1, 1) == 0;) {
    Track track;
    SampleInfo info;
    if (reader->take_next_sample(&track, &info) != ReturnCode_t::RETCODE_OK) continue;
    if (info.valid_data) {
      tracks[info.instance_handle] = track;
      std::cout << "alive " << track.zone << ' ' << track.id << ' ' << track.label << ' ' << +track.quality << std::endl;
      writer->write(&track);
      continue;
    }
    track = tracks[info.instance_handle];
    const bool isDisposed = info.instance_state == NOT_ALIVE_DISPOSED_INSTANCE_STATE;
    std::cout << (isDisposed ? "disposed " : "no-writers ") << track.zone << ' ' << track.id << std::endl;
    isDisposed ? writer->dispose(&track, HANDLE_NIL) : writer->unregister_instance(&track, HANDLE_NIL);
  }
  participant->delete_contained_entities();
  DomainParticipantFactory::get_instance()->delete_participant(participant);
}
