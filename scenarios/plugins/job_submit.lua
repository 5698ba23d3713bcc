-- Refuses a job that asks for more than an hour.
local MOST_MINUTES = 60

function slurm_job_submit(job, partitions, uid)
    if job.time_limit ~= slurm.NO_VAL and job.time_limit > MOST_MINUTES then
        slurm.log_info("refused %u minutes to user %u", job.time_limit, uid)
        slurm.log_user("at most %u minutes, please", MOST_MINUTES)
        return slurm.ESLURM_INVALID_TIME_LIMIT
    end
    return slurm.SUCCESS
end

function slurm_job_modify(change, job, partitions, uid)
    return slurm.SUCCESS
end
