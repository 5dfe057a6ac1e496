groups:
  - name: braggd
    rules:
      - alert: BraggdDown
        expr: up{job="braggd"} == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "braggd does not answer."}
      - alert: BraggdStalled
        expr: braggd_queue_frames > 0 and on (instance) sum by (instance) (increase(braggd_frames_total[2m])) == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "Frames are waiting, and none is being finished."}
      - alert: BraggdHasNoSource
        expr: braggd_sources_connected == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "No stream is connected. Check the detector, the relay and the source's port."}
      - alert: BraggdHoldsDetectorUp
        expr: braggd_forward_blocked == 1
        labels: {severity: critical}
        annotations: {summary: "The facility's writer is absent or slow, and its queue is full."}
      - alert: BraggdLostWriter
        expr: increase(braggd_writer_disconnections_total[5m]) > 0
        labels: {severity: warning}
        annotations: {summary: "The facility's writer disconnected. Messages in flight are lost."}
      - alert: BraggdLostCard
        expr: braggd_worker_up == 0
        labels: {severity: critical}
        annotations: {summary: "A GPU has failed. Restart braggd to try it again."}
      - alert: BraggdShedsWork
        expr: increase(braggd_shed_frames_total{stage="index"}[5m]) > 0
        labels: {severity: warning}
        annotations: {summary: "Frames come faster than they can be indexed."}
      - alert: BraggdLosesFrames
        expr: sum by (instance) (increase(braggd_frames_total{status!="ok"}[5m])) > 0
        labels: {severity: warning}
        annotations: {summary: "Frames are corrupt, skipped or missing."}
      - alert: BraggdCannotReadStream
        expr: increase(braggd_unreadable_messages_total[5m]) > 0
        labels: {severity: warning}
        annotations: {summary: "Messages from the detector cannot be read."}
      - alert: BraggdFallsBehind
        expr: rate(braggd_frame_latency_seconds_sum[5m]) / rate(braggd_frame_latency_seconds_count[5m]) > 1
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "Results take over a second."}
      - alert: BraggdCannotWriteFiles
        expr: sum by (instance) (increase(braggd_advice_total{code="files_failed"}[10m])) > 0
        labels: {severity: critical}
        annotations: {summary: "A series has no files. Check the output folder and TMPDIR."}
      - alert: BraggdStaleGeometry
        expr: sum by (instance) (increase(braggd_advice_total{code=~"no_geometry|beam_centre_off|distance_off|axis_reversed|implausible_header"}[1h])) >= 3
        labels: {severity: warning}
        annotations: {summary: "The geometry in the headers keeps being wrong."}
      - alert: BraggdIndexesFewHits
        expr: increase(braggd_indexed_total[15m]) < 0.2 * increase(braggd_hits_total[15m]) and increase(braggd_hits_total[15m]) > 1000
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Under a fifth of the hits are indexed."}
      - alert: BraggdManyUnusable
        expr: sum by (instance) (increase(braggd_verdicts_total{verdict="unusable"}[30m])) >= 10 and sum by (instance) (increase(braggd_verdicts_total{verdict!="unusable"}[30m])) == 0
        labels: {severity: warning}
        annotations: {summary: "Ten series in a row are unusable. Check the beam, the shutter and the geometry."}
      - alert: BraggdManyDoubtful
        expr: sum by (instance) (increase(braggd_verdicts_total{verdict="doubtful"}[1h])) >= 10 and sum by (instance) (increase(braggd_verdicts_total{verdict="good"}[1h])) == 0
        labels: {severity: warning}
        annotations: {summary: "For an hour, series have been doubtful and none good. Read their warnings."}
      - alert: BraggdOnEndFails
        expr: sum by (instance) (increase(braggd_on_end_total{result!="ok"}[30m])) > 0
        labels: {severity: warning}
        annotations: {summary: "The --on-end program failed, hung or was not run. The log says why."}
