# A row check in four shards. For a copy, change sink_type to "write". See docs/shards.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: caisson-task
data:
  task.toml: |
    [global]
    task_id = "${JOB_NAME}"

    [extractor]
    extract_type = "snapshot"
    url = "${SOURCE_URL}"

    [sinker]
    sink_type = "check"
    url = "${TARGET_URL}"

    [filter]
    do_dbs = ["public"]

    [checker_output]
    output_revise_sql = true
    output_html = true
---
apiVersion: batch/v1
kind: Job
metadata:
  name: caisson-check-1 # the task's id: a new name is a new check
spec:
  completionMode: Indexed
  completions: 4 # the N of --shard
  parallelism: 4
  backoffLimitPerIndex: 3
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget}]
      - action: FailJob # the task file is wrong
        onExitCodes: {operator: In, values: [2]}
      - action: FailIndex # differences, which a second try would find again
        onExitCodes: {operator: In, values: [3]}
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      containers:
        - name: caisson
          image: caisson:latest # as you tagged and pushed it
          args: [run, --log-format, json, --shard, $(SHARD)/4, task/task.toml]
          env:
            - name: SHARD
              valueFrom: {fieldRef: {fieldPath: "metadata.annotations['batch.kubernetes.io/job-completion-index']"}}
            - name: JOB_NAME
              valueFrom: {fieldRef: {fieldPath: "metadata.labels['batch.kubernetes.io/job-name']"}}
          envFrom:
            - secretRef: {name: caisson-urls} # SOURCE_URL and TARGET_URL
          resources:
            requests: {cpu: "2", memory: 1Gi}
            limits: {memory: 2560Mi} # above [limits] worker_memory_mb, whose message names the cause
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: task, mountPath: /work/task, readOnly: true}
            - {name: logs, mountPath: /work/logs}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: task, configMap: {name: caisson-task}}
        - {name: logs, emptyDir: {}} # to keep the findings, use a claim that all pods can write
        - {name: tmp, emptyDir: {}}
