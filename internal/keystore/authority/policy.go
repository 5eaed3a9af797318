package authority

import (
	"crypto/x509"
	"fmt"
)

// everyDomain ends at the highest id that Cyclone's access control can read.
const everyDomain = `<domains><id_range><min>0</min><max>230</max></id_range></domains>`

// governance admits only the authority's identities, and encrypts all that follows the handshake.
const governance = `<?xml version="1.0" encoding="UTF-8"?>
<dds>
  <domain_access_rules>
    <domain_rule>
      ` + everyDomain + `
      <allow_unauthenticated_participants>false</allow_unauthenticated_participants>
      <enable_join_access_control>true</enable_join_access_control>
      <discovery_protection_kind>ENCRYPT</discovery_protection_kind>
      <liveliness_protection_kind>ENCRYPT</liveliness_protection_kind>
      <rtps_protection_kind>SIGN</rtps_protection_kind>
      <topic_access_rules>
        <topic_rule>
          <topic_expression>*</topic_expression>
          <enable_discovery_protection>true</enable_discovery_protection>
          <enable_liveliness_protection>true</enable_liveliness_protection>
          <enable_read_access_control>true</enable_read_access_control>
          <enable_write_access_control>true</enable_write_access_control>
          <metadata_protection_kind>ENCRYPT</metadata_protection_kind>
          <data_protection_kind>ENCRYPT</data_protection_kind>
        </topic_rule>
      </topic_access_rules>
    </domain_rule>
  </domain_access_rules>
</dds>
`

// permissionsOf grants an enclave every topic. EnclaveName has left nothing in its name to escape.
func permissionsOf(name string, certificate *x509.Certificate) string {
	const (
		xmlTime    = "2006-01-02T15:04:05"
		everything = `<topics><topic>*</topic></topics><partitions><partition>*</partition></partitions>`
	)
	return fmt.Sprintf(`<?xml version="1.0" encoding="UTF-8"?>
<dds>
  <permissions>
    <grant name="%[1]s">
      <subject_name>CN=%[1]s</subject_name>
      <validity><not_before>%[2]s</not_before><not_after>%[3]s</not_after></validity>
      <allow_rule>
      %[4]s
      <publish>%[5]s</publish>
      <subscribe>%[5]s</subscribe>
      </allow_rule>
      <default>DENY</default>
    </grant>
  </permissions>
</dds>
`, name, certificate.NotBefore.Format(xmlTime), certificate.NotAfter.Format(xmlTime), everyDomain, everything)
}
