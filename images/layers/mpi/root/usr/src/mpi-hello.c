/* Each rank says who it is, and the sum of all ranks, which it can know only by asking the others. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	int rank, size, sum;
	char node[256] = "";

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	gethostname(node, sizeof(node) - 1);
	printf("rank %d of %d on %s, sum %d\n", rank, size, node, sum);
	return MPI_Finalize();
}
