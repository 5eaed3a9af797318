// What the Fast DDS peers share.
#pragma once

#include <fastdds/dds/domain/DomainParticipant.hpp>
#include <fastdds/dds/domain/DomainParticipantFactory.hpp>
#include <fastdds/dds/publisher/DataWriter.hpp>
#include <fastdds/dds/publisher/Publisher.hpp>
#include <fastdds/dds/subscriber/DataReader.hpp>
#include <fastdds/dds/subscriber/SampleInfo.hpp>
#include <fastdds/dds/subscriber/Subscriber.hpp>
#include <fastdds/rtps/transport/UDPv4TransportDescriptor.h>

#include <string>

using namespace eprosima::fastdds::dds;
namespace rtps = eprosima::fastrtps::rtps;

// A whole sample, with its encapsulation header.
using Bytes = std::string;

struct Verbatim : TopicDataType {
  explicit Verbatim(const char *name) {
    setName(name);
    m_typeSize = 64;
    m_isGetKeyDefined = false;
    auto_fill_type_object(false);
    auto_fill_type_information(false);
  }
  static Bytes &bytes(void *sample) { return *static_cast<Bytes *>(sample); }
  bool serialize(void *sample, rtps::SerializedPayload_t *to) override {
    to->length = bytes(sample).copy(reinterpret_cast<char *>(to->data), to->max_size);
    return true;
  }
  bool deserialize(rtps::SerializedPayload_t *from, void *sample) override {
    bytes(sample).assign(reinterpret_cast<char *>(from->data), from->length);
    return true;
  }
  std::function<uint32_t()> getSerializedSizeProvider(void *sample) override {
    return [sample] { return bytes(sample).size(); };
  }
  void *createData() override { return new Bytes; }
  void deleteData(void *sample) override { delete &bytes(sample); }
  bool getKey(void *, rtps::InstanceHandle_t *, bool) override { return false; }
};

// join stays on loopback, unless usesDefaults selects the default transports of Fast DDS.
static DomainParticipant *join(int domain, bool usesDefaults, DomainParticipantQos qos = {}) {
  if (usesDefaults) return DomainParticipantFactory::get_instance()->create_participant(domain, qos);
  auto udp = std::make_shared<eprosima::fastdds::rtps::UDPv4TransportDescriptor>();
  udp->interfaceWhiteList = {"127.0.0.1"};
  qos.transport().use_builtin_transports = false;
  qos.transport().user_transports = {udp};
  rtps::Locator_t loopback;
  rtps::IPLocator::setIPv4(loopback, "127.0.0.1");
  qos.wire_protocol().builtin.metatrafficUnicastLocatorList.push_back(loopback);  // and so no multicast
  qos.wire_protocol().builtin.initialPeersList.push_back(loopback);
  return DomainParticipantFactory::get_instance()->create_participant(domain, qos);
}

template <typename Qos> static Qos asInRos(Qos qos) {
  qos.reliability().kind = RELIABLE_RELIABILITY_QOS;
  qos.durability().kind = VOLATILE_DURABILITY_QOS;
  qos.history().depth = 10;
  qos.endpoint().history_memory_policy = rtps::PREALLOCATED_WITH_REALLOC_MEMORY_MODE;
  qos.data_sharing().off();
  return qos;
}

static Bytes sampleOf(std::initializer_list<int64_t> numbers) {
  return Bytes("\0\1\0\0", 4).append(reinterpret_cast<const char *>(numbers.begin()), 8 * numbers.size());
}

static Topic *createTopic(DomainParticipant *participant, const char *name, const char *type) {
  if (participant->find_type(type).empty()) TypeSupport(new Verbatim(type)).register_type(participant);
  return participant->create_topic(name, type, TOPIC_QOS_DEFAULT);
}
