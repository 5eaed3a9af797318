package netconfig

import (
	"errors"
	"fmt"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/keystore"
	"github.com/ddsbus/ddsbus/internal/status"
)

// GetSecurityProperties returns the participant properties that turn DDS Security on, or nil without a keystore.
func (scope Scope) GetSecurityProperties() (map[string]string, error) {
	if scope.Keystore == "" {
		return nil, nil
	}
	if !cyclone.HasSecurity {
		return nil, scope.WrapKeystoreError(status.Errorf(status.InvalidArgument, "this build of Cyclone DDS has no DDS Security"))
	}
	e, err := keystore.Open(scope.Keystore, scope.Enclave)
	if _, wrongEnclave := errors.AsType[keystore.EnclaveError](err); wrongEnclave {
		err = fmt.Errorf("%w; %s or WithEnclave chooses one", err, scope.getVariableName("DDSBUS_ENCLAVE", "ROS_SECURITY_ENCLAVE_OVERRIDE"))
	}
	if err != nil {
		return nil, scope.WrapKeystoreError(status.Errorf(status.InvalidArgument, "%w", err))
	}
	properties := map[string]string{
		"dds.sec.auth.identity_ca":          "file:" + e.IdentityCA,
		"dds.sec.auth.identity_certificate": "file:" + e.Certificate,
		"dds.sec.auth.private_key":          "file:" + e.Key,
		"dds.sec.access.permissions_ca":     "file:" + e.PermissionsCA,
		"dds.sec.access.governance":         "file:" + e.Governance,
		"dds.sec.access.permissions":        "file:" + e.Permissions,
	}
	if e.Revocations != "" {
		properties["org.eclipse.cyclonedds.sec.auth.crl"] = "file:" + e.Revocations
	}
	for _, plugin := range []struct{ key, library, entry string }{
		{"auth", "auth", "authentication"}, {"access", "ac", "access_control"}, {"crypto", "crypto", "crypto"},
	} {
		prefix := "dds.sec." + plugin.key + ".library."
		properties[prefix+"path"] = cyclone.PluginPath("dds_security_" + plugin.library)
		properties[prefix+"init"], properties[prefix+"finalize"] = "init_"+plugin.entry, "finalize_"+plugin.entry
	}
	return properties, nil
}

// WrapKeystoreError names the keystore, if there is one, in an error that it may have caused.
func (scope Scope) WrapKeystoreError(err error) error {
	if err == nil || scope.Keystore == "" {
		return err
	}
	if cyclone.IsDenied(err) {
		err = fmt.Errorf(`%w; the enclave's permissions must allow the topics "ddsbus/*"`, err)
	}
	return fmt.Errorf("keystore %q (%s or WithKeystore): %w", scope.Keystore, scope.getVariableName("DDSBUS_KEYSTORE", "ROS_SECURITY_KEYSTORE"), err)
}
