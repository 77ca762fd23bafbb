heat_template_version: 2021-04-16
parameters:
  changed: {type: boolean, default: false}
  replaced: {type: boolean, default: false}
conditions:
  changed: {get_param: changed}
  replaced: {get_param: replaced}
resources:
  # Heat sends a null for each part of a rule that is left out, and Aodh refuses that.
  resource:
    type: OS::Aodh::GnocchiResourcesAlarm
    properties:
      description: {if: [changed, after, before]}
      metric: cpu
      resource_type: instance
      resource_id: 5a1c4e0e-0000-4000-8000-000000000001
      aggregation_method: mean
      comparison_operator: gt
      granularity: 60
      evaluation_periods: 1
      threshold: {if: [changed, 75.5, 50]}
      alarm_actions: ["http://127.0.0.1/hook"]
      time_constraints:
        - {name: night, description: Late, start: "0 22 * * *", timezone: UTC, duration: {if: [replaced, 7200, 3600]}}
  metrics:
    type: OS::Aodh::GnocchiAggregationByMetricsAlarm
    properties:
      metrics: [5a1c4e0e-0000-4000-8000-000000000002]
      aggregation_method: max
      comparison_operator: gt
      granularity: 60
      evaluation_periods: 1
      threshold: 1
      severity: {if: [changed, critical, low]}
  resources:
    type: OS::Aodh::GnocchiAggregationByResourcesAlarm
    properties:
      metric: cpu
      resource_type: instance
      query: '{"=": {"server_group": "web"}}'
      aggregation_method: mean
      comparison_operator: {if: [changed, lt, gt]}
      granularity: 300
      evaluation_periods: 2
      threshold: 10
  event:
    type: OS::Aodh::EventAlarm
    properties:
      event_type: {if: [changed, compute.instance.delete.end, compute.instance.update]}
      query: [{field: traits.state, op: eq, value: error}]
      repeat_actions: false
      ok_actions: {if: [changed, [], ["http://127.0.0.1/hook"]]}
  composite:
    type: OS::Aodh::CompositeAlarm
    properties:
      composite_rule:
        operator: {if: [changed, and, or]}
        rules:
          - {type: gnocchi_aggregation_by_metrics_threshold, metrics: [a], aggregation_method: max, threshold: 1}
          - {type: gnocchi_aggregation_by_metrics_threshold, metrics: [b], aggregation_method: min, threshold: 2}
