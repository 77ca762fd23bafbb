heat_template_version: 2021-04-16
description: A server that signals as it boots, and then carries out deployments.
parameters:
  word: {type: string, default: hello}
  # Heat 19 fails on every SwiftSignal: it takes the handle's first content for a signal.
  with_swift_signal: {type: boolean, default: false}
conditions:
  with_swift_signal: {get_param: with_swift_signal}
resources:
  handle: {type: OS::Heat::WaitConditionHandle}
  booted:
    type: OS::Heat::WaitCondition
    properties: {handle: {get_resource: handle}, count: 2, timeout: 600}
  swift_handle: {type: OS::Heat::SwiftSignalHandle}
  swift_booted:
    type: OS::Heat::SwiftSignal
    condition: with_swift_signal
    properties: {handle: {get_resource: swift_handle}, timeout: 600}
  server:
    type: OS::Nova::Server
    properties:
      image: ubuntu-trusty-amd64
      flavor: m1.small
      networks: [{allocate_network: none}]
      user_data_format: SOFTWARE_CONFIG
      software_config_transport: POLL_TEMP_URL
      user_data:
        str_replace:
          params: {NOTIFY: {get_attr: [handle, curl_cli]}, TELL_SWIFT: {get_attr: [swift_handle, curl_cli]}}
          template: |
            #!/bin/sh
            NOTIFY --data-binary '{"status": "SUCCESS"}'
            NOTIFY --data-binary '{"id": "disk", "data": {"size": 10}}'
            TELL_SWIFT --data-binary '{"data": "up"}'
  config:
    type: OS::Heat::SoftwareConfig
    properties:
      group: script
      inputs: [{name: word}, {name: port, default: 80}]
      outputs: [{name: result}]
      config: |
        #!/bin/sh
        echo "$deploy_action $deploy_resource_name $word" >>/var/tmp/done
        cat /var/tmp/done
        printf '%s' "$word:$port:$extra" >"$heat_outputs_path.result"
  deployment:
    type: OS::Heat::SoftwareDeployment
    properties:
      server: {get_resource: server}
      config: {get_resource: config}
      input_values: {word: {get_param: word}, extra: 7}
      signal_transport: TEMP_URL_SIGNAL
  component:
    type: OS::Heat::SoftwareComponent
    properties:
      configs:
        - {actions: [CREATE, UPDATE], tool: script, config: "#!/bin/sh\necho started $word"}
        - {actions: [DELETE], tool: script, config: "#!/bin/sh\necho stopped"}
  services:
    type: OS::Heat::StructuredDeploymentGroup
    properties:
      servers: {one: {get_resource: server}}
      config: {get_resource: component}
      input_values: {word: {get_param: word}}
      signal_transport: TEMP_URL_SIGNAL
outputs:
  booted: {value: {get_attr: [booted, data]}}
  swift_booted: {condition: with_swift_signal, value: {get_attr: [swift_booted, data]}}
  printed: {value: {get_attr: [deployment, deploy_stdout]}}
  status: {value: {get_attr: [deployment, deploy_status_code]}}
  result: {value: {get_attr: [deployment, result]}}
  services: {value: {get_attr: [services, deploy_stdouts]}}
