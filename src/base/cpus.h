// How many CPUs heddle can really use.
#pragma once

// The smaller of the affinity mask and the control group's quota; at least 1.
int cpus_available(void);

// The tightest quota, in CPUs, on the control group `group` or its ancestors in the hierarchy at `mount`. 0: none.
double cpus_quota(const char *mount, const char *group);

// The same for heddle's own control groups.
double cpus_own_quota(void);

// The load average if other programs are competing for the CPUs; otherwise 0.
double cpus_overload(void);

// The processor's name.
char *cpus_model(void);
