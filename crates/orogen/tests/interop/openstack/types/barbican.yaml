heat_template_version: 2021-04-16
parameters:
  changed: {type: boolean, default: false}
  replaced: {type: boolean, default: false}
conditions:
  replaced: {get_param: replaced}
resources:
  word:
    type: OS::Barbican::Secret
    properties: {name: word, payload: {if: [replaced, open-barley, open-sesame]}}
  bytes:
    type: OS::Barbican::Secret
    properties:
      name: bytes
      secret_type: symmetric
      algorithm: aes
      bit_length: 128
      mode: cbc
      expiration: "2099-01-31T12:00:00"
      payload: AAECAwQFBgcICQoLDA0ODw==
      payload_content_type: application/octet-stream
      payload_content_encoding: base64
  generic:
    type: OS::Barbican::GenericContainer
    properties: {name: generic, secrets: [{name: word, ref: {get_resource: word}}]}
  certificate:
    type: OS::Barbican::CertificateContainer
    properties: {name: certificate, certificate_ref: {get_resource: bytes}, private_key_ref: {get_resource: word}}
  rsa:
    type: OS::Barbican::RSAContainer
    properties: {name: rsa, public_key_ref: {get_resource: bytes}, private_key_ref: {get_resource: word}}
  order:
    type: OS::Barbican::Order
    properties: {name: ordered, type: key, algorithm: aes, bit_length: {if: [replaced, 256, 128]}, mode: cbc}
outputs:
  payload: {value: {get_attr: [word, decrypted_payload]}}
  refs: {value: {get_attr: [generic, secret_refs]}}
  status: {value: [get_attr: [word, status], get_attr: [rsa, status], get_attr: [order, status]]}
