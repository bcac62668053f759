//! The TLS certificates of a lab's nodes.

use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose, PKCS_ECDSA_P256_SHA256,
};

use super::address::Address;

/// Every node's certificate has this name, besides the hosts by which the nodes know each other.
pub const TLS_NAME: &str = "riglab";

/// Each is PEM. They do not expire, so a bench that starts with no clock can connect too.
pub struct Certificates {
    /// Its key is thrown away, so nobody can sign for a further node.
    pub authority: String,
    pub node: String,
    pub node_key: String,
}

impl Certificates {
    pub fn generate(nodes: &[Address]) -> Result<Self, rcgen::Error> {
        // Each command of hilctl checks two signatures, which takes far longer on the default curve.
        let new_pair = || KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256);
        let mut authority = CertificateParams::default();
        authority.distinguished_name.push(DnType::CommonName, "riglab authority");
        authority.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        authority.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let authority_key = new_pair()?;
        let authority_pem = authority.self_signed(&authority_key)?.pem();

        let hosts = nodes.iter().map(|node| node.host.clone());
        let mut node = CertificateParams::new(hosts.chain([TLS_NAME.into()]).collect::<Vec<_>>())?;
        node.distinguished_name.push(DnType::CommonName, TLS_NAME);
        node.use_authority_key_identifier_extension = true;
        // Nodes show it to each other at both ends of a route.
        node.extended_key_usages =
            vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
        let node_key = new_pair()?;
        let node = node.signed_by(&node_key, &Issuer::new(authority, authority_key))?.pem();
        Ok(Self { authority: authority_pem, node, node_key: node_key.serialize_pem() })
    }
}
