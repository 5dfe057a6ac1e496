# For `promtool test rules`: each alert stays silent for the instance "well", and fires for "ill".
rule_files: [../../metrics/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="braggd",instance="well"}', values: 1x20}
      - {series: 'up{job="braggd",instance="ill"}', values: 0x20}
    alert_rule_test:
      - eval_time: 18m
        alertname: BraggdDown
        exp_alerts:
          - exp_labels: {instance: ill, severity: critical, job: braggd}
            exp_annotations: {summary: "braggd does not answer."}
  - interval: 1m
    input_series:
      - {series: 'braggd_queue_frames{instance="well"}', values: 5x20}
      - {series: 'braggd_queue_frames{instance="ill"}', values: 5x20}
      - {series: 'braggd_frames_total{instance="well",status="ok"}', values: 0+100x20}
      - {series: 'braggd_frames_total{instance="ill",status="ok"}', values: 100x20}
    alert_rule_test:
      - eval_time: 18m
        alertname: BraggdStalled
        exp_alerts:
          - exp_labels: {instance: ill, severity: critical}
            exp_annotations: {summary: "Frames are waiting, and none is being finished."}
  - interval: 1m
    input_series:
      - {series: 'braggd_frames_total{instance="well",status="skipped"}', values: 7x20}
      - {series: 'braggd_frames_total{instance="ill",status="skipped"}', values: 0+1x20}
    alert_rule_test:
      - eval_time: 18m
        alertname: BraggdLosesFrames
        exp_alerts:
          - exp_labels: {instance: ill, severity: warning}
            exp_annotations: {summary: "Frames are corrupt, skipped or missing."}
  - interval: 1m
    input_series:
      - {series: 'braggd_unreadable_messages_total{instance="well"}', values: 2x20}
      - {series: 'braggd_unreadable_messages_total{instance="ill"}', values: 0+1x20}
    alert_rule_test:
      - eval_time: 18m
        alertname: BraggdCannotReadStream
        exp_alerts:
          - exp_labels: {instance: ill, severity: warning}
            exp_annotations: {summary: "Messages from the detector cannot be read."}
  - interval: 1m
    input_series:
      - {series: 'braggd_frame_latency_seconds_sum{instance="well"}', values: 0+1x20}
      - {series: 'braggd_frame_latency_seconds_sum{instance="ill"}', values: 0+300x20}
      - {series: 'braggd_frame_latency_seconds_count{instance="well"}', values: 0+100x20}
      - {series: 'braggd_frame_latency_seconds_count{instance="ill"}', values: 0+100x20}
    alert_rule_test:
      - eval_time: 18m
        alertname: BraggdFallsBehind
        exp_alerts:
          - exp_labels: {instance: ill, severity: warning}
            exp_annotations: {summary: "Results take over a second."}
  - interval: 1m
    input_series:
      - {series: 'braggd_advice_total{instance="well",code="files_failed"}', values: 1x20}
      - {series: 'braggd_advice_total{instance="ill",code="files_failed"}', values: 0+1x20}
    alert_rule_test:
      - eval_time: 18m
        alertname: BraggdCannotWriteFiles
        exp_alerts:
          - exp_labels: {instance: ill, severity: critical}
            exp_annotations: {summary: "A series has no files. Check the output folder and TMPDIR."}
  - interval: 1m
    input_series:
      - {series: 'braggd_advice_total{instance="well",code="distance_off"}', values: 0 1x19}
      - {series: 'braggd_advice_total{instance="ill",code="distance_off"}', values: 0+1x20}
    alert_rule_test:
      - eval_time: 18m
        alertname: BraggdStaleGeometry
        exp_alerts:
          - exp_labels: {instance: ill, severity: warning}
            exp_annotations: {summary: "The geometry in the headers keeps being wrong."}
  - interval: 1m
    input_series:
      - {series: 'braggd_hits_total{instance="well"}', values: 0+1000x20}
      - {series: 'braggd_hits_total{instance="ill"}', values: 0+1000x20}
      - {series: 'braggd_indexed_total{instance="well"}', values: 0+900x20}
      - {series: 'braggd_indexed_total{instance="ill"}', values: 0+50x20}
    alert_rule_test:
      - eval_time: 18m
        alertname: BraggdIndexesFewHits
        exp_alerts:
          - exp_labels: {instance: ill, severity: warning}
            exp_annotations: {summary: "Under a fifth of the hits are indexed."}
  - interval: 1m
    input_series:
      - {series: 'braggd_forward_blocked{instance="well"}', values: 0x20}
      - {series: 'braggd_forward_blocked{instance="ill"}', values: 1x20}
    alert_rule_test:
      - eval_time: 18m
        alertname: BraggdHoldsDetectorUp
        exp_alerts:
          - exp_labels: {instance: ill, severity: critical}
            exp_annotations: {summary: "The facility's writer is absent or slow, and its queue is full."}
  - interval: 1m
    input_series:
      - {series: 'braggd_writer_disconnections_total{instance="well"}', values: 3x20}
      - {series: 'braggd_writer_disconnections_total{instance="ill"}', values: 0+1x20}
    alert_rule_test:
      - eval_time: 18m
        alertname: BraggdLostWriter
        exp_alerts:
          - exp_labels: {instance: ill, severity: warning}
            exp_annotations: {summary: "The facility's writer disconnected. Messages in flight are lost."}
  - interval: 1m
    input_series:
      - {series: 'braggd_worker_up{instance="well"}', values: 1x20}
      - {series: 'braggd_worker_up{instance="ill"}', values: 0x20}
    alert_rule_test:
      - eval_time: 18m
        alertname: BraggdLostCard
        exp_alerts:
          - exp_labels: {instance: ill, severity: critical}
            exp_annotations: {summary: "A GPU has failed. Restart braggd to try it again."}
  - interval: 1m
    input_series:
      - {series: 'braggd_shed_frames_total{instance="well",stage="index"}', values: 3x20}
      - {series: 'braggd_shed_frames_total{instance="ill",stage="index"}', values: 0+1x20}
    alert_rule_test:
      - eval_time: 18m
        alertname: BraggdShedsWork
        exp_alerts:
          - exp_labels: {instance: ill, severity: warning, stage: index}
            exp_annotations: {summary: "Frames come faster than they can be indexed."}
  - interval: 1m
    input_series:
      - {series: 'braggd_sources_connected{instance="well"}', values: 1x15 0x5}
      - {series: 'braggd_sources_connected{instance="ill"}', values: 0x20}
    alert_rule_test:
      - eval_time: 18m
        alertname: BraggdHasNoSource
        exp_alerts:
          - exp_labels: {instance: ill, severity: warning}
            exp_annotations: {summary: "No stream is connected. Check the detector, the relay and the source's port."}
  - interval: 1m
    input_series:
      - {series: 'braggd_verdicts_total{instance="well",verdict="unusable"}', values: 0+1x20}
      - {series: 'braggd_verdicts_total{instance="well",verdict="good"}', values: 0+1x20}
      - {series: 'braggd_verdicts_total{instance="ill",verdict="unusable"}', values: 0+1x20}
      - {series: 'braggd_verdicts_total{instance="ill",verdict="good"}', values: 4x20}
    alert_rule_test:
      - eval_time: 18m
        alertname: BraggdManyUnusable
        exp_alerts:
          - exp_labels: {instance: ill, severity: warning}
            exp_annotations: {summary: "Ten series in a row are unusable. Check the beam, the shutter and the geometry."}
  - interval: 1m
    input_series:
      - {series: 'braggd_verdicts_total{instance="well",verdict="doubtful"}', values: 0+1x20}
      - {series: 'braggd_verdicts_total{instance="well",verdict="good"}', values: 0+1x20}
      - {series: 'braggd_verdicts_total{instance="ill",verdict="doubtful"}', values: 0+1x20}
      - {series: 'braggd_verdicts_total{instance="ill",verdict="good"}', values: 4x20}
    alert_rule_test:
      - eval_time: 18m
        alertname: BraggdManyDoubtful
        exp_alerts:
          - exp_labels: {instance: ill, severity: warning}
            exp_annotations: {summary: "For an hour, series have been doubtful and none good. Read their warnings."}
  - interval: 1m
    input_series:
      - {series: 'braggd_on_end_total{instance="well",result="ok"}', values: 0+1x20}
      - {series: 'braggd_on_end_total{instance="ill",result="timeout"}', values: 0+1x20}
    alert_rule_test:
      - eval_time: 18m
        alertname: BraggdOnEndFails
        exp_alerts:
          - exp_labels: {instance: ill, severity: warning}
            exp_annotations: {summary: "The --on-end program failed, hung or was not run. The log says why."}
