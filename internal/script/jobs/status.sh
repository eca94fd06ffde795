# uses: jobs/state
# inputs: job
job_state "$job"
