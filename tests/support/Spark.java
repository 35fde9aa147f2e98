import java.util.Scanner;
import org.apache.spark.sql.SparkSession;

/** Runs each line of its input as Spark SQL, and answers "done". */
public class Spark {
    public static void main(String[] arguments) {
        var answers = System.out;
        System.setOut(System.err);
        try (var spark = SparkSession.builder().getOrCreate()) {
            for (var lines = new Scanner(System.in); lines.hasNextLine(); ) {
                spark.sql(lines.nextLine());
                answers.println("done");
            }
        }
    }
}
