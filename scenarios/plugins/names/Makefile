out/job_submit_names.so: names.c
	mkdir -p out
	$(CC) -shared -fPIC -g -Wall -o $@ $<
