function slurm_job_submit(job, partitions, uid)
    if job.name == "forbidden" then
        slurm.log_user("orion refuses that name")
        return slurm.ERROR
    end
    return slurm.SUCCESS
end

function slurm_job_modify(request, job, partitions, uid)
    return slurm.SUCCESS
end
